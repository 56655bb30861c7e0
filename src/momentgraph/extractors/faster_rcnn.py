"""Visual Genome objects from Faster R-CNN (Anderson et al., 2018), run by detectron2 in another process."""

import json
import os
import pickle
import re
import subprocess
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from momentgraph.extractors.base import Extractor, Labeller, Pictures, Tower
from momentgraph.extractors.catalogue import FasterRcnnSettings
from momentgraph.extractors.common import detectron2_worker as worker
from momentgraph.extractors.common.checkpoints import refuse_misfit
from momentgraph.extractors.common.pickled import read_model_arrays
from momentgraph.extractors.common.vocabularies import visual_genome_objects
from momentgraph.utils.environments import DETECTRON2
from momentgraph.utils.errors import InputError

# Class scores depend neither on the attribute head nor on stored copies of configured constants.
UNUSED_KEYS = re.compile(r".*\.(cls_embedding|fc_attr|attr_score|cell_anchors)\..*|pixel_(mean|std)")
VERSIONS = (
    "from importlib.metadata import version; print(*map(version, ['detectron2', 'torch', 'torchvision']))"
)


class FasterRcnn(Extractor[FasterRcnnSettings]):
    def tower(self, role: str) -> Tower:
        return Tower(Pictures(), self._picture, lambda: Detector(self.settings))

    def labeller(self, role: str) -> Labeller:
        return Labeller(visual_genome_objects(self.settings.labels), lambda scores: scores)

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
            np.savez(
                weights := f"{scratch}/weights.npz", allow_pickle=False, **read_pickled_arrays(path, remedy)
            )
            command = [
                _python(),
                "-I",
                "-W",
                "ignore",
                worker.__file__,
                weights,
                device,
                str(self.settings.proposals),
            ]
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


def read_pickled_arrays(path: Path, remedy: str) -> dict[str, NDArray]:
    try:
        state = read_model_arrays(path)
        return {key: np.asarray(v, np.float32) for key, v in state.items() if not UNUSED_KEYS.fullmatch(key)}
    except (pickle.UnpicklingError, OSError, EOFError, LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is not a detectron2 checkpoint of plain arrays. {remedy}") from None
