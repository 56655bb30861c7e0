"""Visual Genome objects from Faster R-CNN (Anderson et al., 2018), run by detectron2 in another process."""

import codecs
import json
import os
import pickle
import re
import subprocess
import weakref
from collections import OrderedDict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from momentgraph.extractors.base import Extractor, Labeller, Pictures, Tower
from momentgraph.extractors.catalogue import FasterRcnnSettings
from momentgraph.extractors.common import detectron2_worker as worker
from momentgraph.extractors.common.checkpoints import read_checkpoint, refuse_misfit
from momentgraph.utils import limits
from momentgraph.utils.downloads import PinnedFile
from momentgraph.utils.environments import DETECTRON2
from momentgraph.utils.errors import InputError

VISUAL_GENOME = PinnedFile(
    "peteanderson80/bottom-up-attention",
    "514e561b7179be38f7f93ada102cdf98a5e32c72",
    "data/genome/1600-400-20/objects_vocab.txt",
    "d985096938db111f585a311ff0a2ee9092fbc325c3a619ac9622e57e5389722f",
)
# Class scores depend neither on the attribute head nor on stored constants and step counters.
UNUSED_KEYS = re.compile(
    r".*\.(cls_embedding|fc_attr|attr_score|cell_anchors)\..*|pixel_(mean|std)|.*_tracked"
)
PYTORCH_HEADERS = (b"PK", b"\x80\x02\x8a\x0al\xfc")  # of torch.save's two formats
VERSIONS = (
    "from importlib.metadata import version; print(*map(version, ['detectron2', 'torch', 'torchvision']))"
)


class FasterRcnn(Extractor[FasterRcnnSettings]):
    def tower(self, role: str) -> Tower:
        return Tower(Pictures(), self._picture, lambda: Detector(self.settings))

    def labeller(self, role: str) -> Labeller:
        path = VISUAL_GENOME.verify(self.settings.labels) if self.settings.labels else VISUAL_GENOME.fetch()
        synonyms = (line.split(",") for line in path.read_text(encoding="utf-8").splitlines())
        return Labeller(tuple(names[0].strip().lower() for names in synonyms), lambda scores: scores)

    def versions(self) -> dict[str, str | None]:
        found = subprocess.run([_python(), "-I", "-c", VERSIONS], capture_output=True, text=True)
        if found.returncode:
            raise InputError(f"{_python()} has no detectron2; run `momentgraph setup detectron2`")
        return super().versions() | {"detectron2": found.stdout}

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        image, side = frames[0], self.settings.short_side
        scale = min(side / min(image.size), side * 1333 / 800 / max(image.size))
        size = int(image.width * scale + 0.5), int(image.height * scale + 0.5)
        return np.asarray(image.resize(size, Image.Resampling.BILINEAR))[..., ::-1]


def _python() -> str:
    return os.environ.get("MOMENTGRAPH_DETECTRON2_PYTHON") or str(DETECTRON2.python())


class Detector(nn.Module):
    """Starts the worker at the first picture, on that picture's device."""

    def __init__(self, settings: FasterRcnnSettings) -> None:
        super().__init__()
        self.settings = settings
        self.process: subprocess.Popen[bytes] | None = None

    def forward(self, pictures: Tensor) -> Tensor:
        process = self.process or self._start(str(pictures.device))
        assert process.stdin
        worker.send(process.stdin, pictures[0].cpu().numpy())
        return torch.from_numpy(self._answer(process))[None]

    def _start(self, device: str) -> "subprocess.Popen[bytes]":
        path, remedy = self.settings.weights_path(), self.settings.remedy
        with TemporaryDirectory() as scratch:
            weights, proposals = f"{scratch}/weights.npz", str(self.settings.proposals)
            np.savez(weights, allow_pickle=False, **read_arrays(path, remedy))
            command = [_python(), "-I", "-W", "ignore", worker.__file__, weights, device, proposals]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            weakref.finalize(self, process.communicate)  # closing its input ends the worker
            report = json.loads(str(self._answer(process)))
        if report.pop("lacks_device", False):
            raise InputError(
                f"This machine has a GPU ({device}), but detectron2 was built without it, and a CPU would "
                "take weeks for a benchmark. Run `momentgraph setup detectron2 --cuda`, or set "
                "MOMENTGRAPH_DEVICE=cpu."
            )
        if report:
            refuse_misfit(path, remedy, **report)
        self.process = process
        return process

    def _answer(self, process: "subprocess.Popen[bytes]") -> NDArray:
        assert process.stdout
        if (answer := worker.receive(process.stdout)) is None:
            raise InputError("detectron2 stopped; see above. If it ran out of memory, lower `proposals`.")
        return answer


class _Type:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch("[fiub][1248]", code):
            raise ValueError(code)
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: object) -> None:
        """The shape that is announced here is ignored, since only the bytes can vouch for one."""

    def __setstate__(self, state: tuple) -> None:
        _, shape, kind, is_fortran, data = state
        self.fill(data.encode("latin1") if isinstance(data, str) else data, kind, shape, "CF"[is_fortran])

    def fill(self, data: bytes, kind: _Type, shape: tuple[int, ...], order: Any) -> "_Array":
        self.values = np.frombuffer(data, kind.dtype).reshape(shape, order=order)
        return self


STAND_INS = {
    "numpy.dtype": _Type,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.numeric._frombuffer": lambda *parts: _Array().fill(*parts),
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: codecs.encode(text, "latin1"),
}


class _ArraysOnly(pickle.Unpickler):
    """Builds arrays without NumPy's own constructors, which trust the sizes and flags in a pickle."""

    def find_class(self, module: str, name: str) -> Any:
        stand_in: Any = STAND_INS[f"{module}.{name}".replace("numpy._core", "numpy.core")]
        return lambda *arguments: stand_in(*arguments)  # a pickle can set attributes on what it is given


def read_arrays(path: Path, remedy: str) -> dict[str, NDArray]:
    """Read the used weights from detectron2's pickle, or from the hub's PyTorch copy of it."""
    with path.open("rb") as file:
        is_pytorch = file.read(8).startswith(PYTORCH_HEADERS)
    if is_pytorch:
        state = {key: value.float().numpy() for key, value in read_checkpoint(path, remedy).items()}
    else:
        state = read_pickled_arrays(path, remedy)
    return {key: np.asarray(v, np.float32) for key, v in state.items() if not UNUSED_KEYS.fullmatch(key)}


def read_pickled_arrays(path: Path, remedy: str) -> dict[str, NDArray]:
    try:
        with path.open("rb") as file:
            state = {
                k: array.values for k, array in _ArraysOnly(file, encoding="latin1").load()["model"].items()
            }
        # One stored array can be listed under any number of names.
        limits.check_unpacked(
            sum(a.nbytes for a in state.values()), path.stat().st_size, limits.WEIGHTS, path
        )
        return state
    except (pickle.UnpicklingError, OSError, EOFError, LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is not a detectron2 checkpoint of plain arrays. {remedy}") from None
