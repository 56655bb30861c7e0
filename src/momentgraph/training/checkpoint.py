"""A training run's state between two epochs, from which a killed run goes on."""

import time
import zipfile
from pathlib import Path
from typing import TypedDict

import torch
from torch import Tensor, nn

from momentgraph.files import atomic
from momentgraph.progress import console

SAVING_SHARE = 0.03  # of a run's time, at most


class Progress(TypedDict):
    records: list[dict[str, float]]  # one for each finished epoch
    best_state: dict[str, Tensor]


class Checkpoint:
    """Without a path, nothing is kept."""

    def __init__(self, path: Path | None, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self.path, self.model, self.optimiser = path, model, optimiser
        self._due = 0.0

    def restore(self) -> Progress | None:
        if not (self.path and _is_whole(self.path)):
            return None
        state = torch.load(self.path, weights_only=True)
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        progress: Progress = state["progress"]
        console.print(f"Going on after epoch {len(progress['records'])}.")
        return progress

    def offer(self, progress: Progress) -> None:
        """Save, unless epochs are so short that saving each would slow the run."""
        if not self.path or (started := time.monotonic()) < self._due:
            return
        state = {"model": self.model.state_dict(), "optimiser": self.optimiser.state_dict()}
        with atomic(self.path) as scratch:
            torch.save(state | {"progress": progress}, scratch)
        self._due = started + (time.monotonic() - started) / SAVING_SHARE


def _is_whole(path: Path) -> bool:
    """PyTorch writes checksums into its archive, but does not read them."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (OSError, zipfile.BadZipFile):
        return False
