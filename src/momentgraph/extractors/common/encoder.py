"""Running a tower on one device, at one checked precision and one batch shape."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from momentgraph.extractors.base import Pictures, Sound, Tower, load_extractor
from momentgraph.extractors.common.fast import FastNetwork
from momentgraph.extractors.settings import ModelSource
from momentgraph.utils.devices import fast_dtype, naming_the_setting, pick_device
from momentgraph.utils.files import cache_folder, cached_json
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest
from momentgraph.utils.progress import console
from momentgraph.utils.settings import count_from_environment

MINIMUM_COSINE = 0.999
TOKEN_MULTIPLE = 4
BATCH_SETTING = "MOMENTGRAPH_BATCH"


class Encoder:
    """Runs one role's tower. Batches are padded to one shape, so that a row's vector ignores its batch."""

    def __init__(self, settings: ModelSource, role: str, device: torch.device | None = None) -> None:
        self.settings, self.role = settings, role
        self.extractor = load_extractor(settings)
        self.tower = self.extractor.tower(role)
        self.device = device or pick_device()
        self.batch_size = self.tower.cpu_batch if self.device.type == "cpu" else self.tower.gpu_batch
        if role != "text":  # whose batches count tokens, and are small
            self.batch_size = min(self.batch_size, count_from_environment(BATCH_SETTING) or self.batch_size)
        self._network: FastNetwork | None = None

    def __call__(self, rows: Sequence[NDArray]) -> NDArray[np.float32]:
        """Encode prepared rows as (rows, width)."""
        return self._run(rows, self.batch_size)

    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Encode texts that fit. Those of like length share a batch, so a short one pays for few tokens."""
        by_length = defaultdict(list)
        for position, text in enumerate(texts):
            tokens = self.tower.prepare(text)
            padded = np.pad(tokens, (0, -len(tokens) % TOKEN_MULTIPLE))
            by_length[len(padded)].append((position, padded))
        vectors: dict[int, NDArray] = {}
        for length, group in by_length.items():
            positions, rows = zip(*group, strict=True)
            vectors.update(zip(positions, self._run(rows, max(1, self.batch_size // length)), strict=True))
        return np.stack([vectors[position] for position in range(len(texts))])

    def _run(self, rows: Sequence[NDArray], size: int) -> NDArray[np.float32]:
        dtype = self.dtype  # may leave a loaded network behind
        if self._network is None:
            with naming_the_setting(self._remedy(1)):
                self._network = FastNetwork(self.tower.build(), self.device, dtype)
        outputs = []
        with naming_the_setting(self._remedy(size)):
            for first in range(0, len(rows), size):
                given = rows[first : first + size]
                batch = np.stack([*given, *[given[-1]] * (size - len(given))])
                outputs.append(self._network(torch.from_numpy(batch))[: len(given)].numpy())
        return np.concatenate(outputs)

    def _remedy(self, size: int) -> str:
        if size > 1 and self.role != "text":
            return f"{self.settings.name} encodes {size} rows at once, so set {BATCH_SETTING}={size // 2}"
        return f"{self.settings.name} does not fit on {self.device}; free it, or set MOMENTGRAPH_DEVICE"

    @cached_property
    def key(self) -> str:
        """A hash of everything but the input that decides the output's bits."""
        return digest([self._recipe, str(self.dtype)])

    @cached_property
    def dtype(self) -> torch.dtype:
        """The fast type, unless this checkpoint's first use showed it straying from float32."""
        fast = fast_dtype(self.device) if self.settings.precision == "auto" else torch.float32
        if fast == torch.float32:
            return fast
        verdict = cache_folder() / "precision" / digest([self._recipe, str(fast)])
        with naming_the_setting(self._remedy(1)):
            cosine = cached_json(verdict, lambda: self._agreement(fast))
        if cosine >= MINIMUM_COSINE:
            return fast
        console.print(f"{self.settings.name} runs in float32, since {fast} reaches only cosine {cosine:.4f}")
        self._network = None
        return torch.float32

    def _agreement(self, fast: torch.dtype) -> float:
        samples = sample_rows(self.tower, self.settings.step_seconds)
        batches = [torch.from_numpy(np.stack([self.tower.prepare(row)])) for row in samples]
        outputs = []
        for dtype in (torch.float32, fast):
            self._network = None  # frees the first before the second is built
            self._network = FastNetwork(self.tower.build(), self.device, dtype)
            outputs.append(torch.cat([self._network(batch) for batch in batches]))
        return float(torch.cosine_similarity(outputs[0], outputs[1]).nan_to_num(0).min())

    @cached_property
    def _recipe(self) -> dict[str, object]:
        cpu = f"{self.device.type} {torch.backends.cpu.get_cpu_capability()}"
        return {
            "identity": self.settings.identity("text" if self.role == "text" else None),
            "reads": [type(self.tower.reads).__name__, asdict(self.tower.reads)],
            "batch": self.batch_size,
            "hardware": torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else cpu,
            "libraries": self.extractor.versions(),
            "code": code_hashes(__name__, self.settings.implementation),
        }


def sample_rows(tower: Tower, step_seconds: float) -> list[object]:
    """Fixed inputs for the precision check, so that its verdict does not depend on whose data came first."""
    random = np.random.default_rng(0)
    match tower.reads:
        case Pictures(count):
            blots = (random.integers(256, size=(side, side, 3), dtype=np.uint8) for side in (4, 24))
            return [[Image.fromarray(blot).resize((320, 240))] * count for blot in blots]
        case Sound(rate):
            time = np.arange(round(rate * step_seconds)) / rate
            sweep = 0.3 * np.sin(2 * np.pi * (200 + 900 * time) * time)
            return [(sweep + random.normal(0, noise, len(time))).astype(np.float32) for noise in (0.003, 0.1)]
    return ["dog barking", "a person in a red coat opens the door and walks out"]
