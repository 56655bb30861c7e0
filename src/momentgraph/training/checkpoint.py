"""A training run's state between two epochs, from which a killed run goes on."""

import io
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import torch
from torch import Tensor, nn

from momentgraph.utils.files import read_entry, write_entry
from momentgraph.utils.progress import console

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
        if not (self.path and (state := load_whole(self.path))):
            return None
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
        keep(self.path, state | {"progress": progress})
        self._due = started + (time.monotonic() - started) / SAVING_SHARE


def keep(path: Path, state: dict[str, Any]) -> None:
    """The cache may be pruned at any moment, which must cost no more than time."""
    torch.save(state, image := io.BytesIO())
    with suppress(FileNotFoundError):
        write_entry(path, image.getbuffer())


def load_whole(path: Path) -> dict[str, Any] | None:
    """What `keep` wrote, unless it is gone or damaged. It comes to the host, from any device."""
    if (payload := read_entry(path)) is None:
        return None
    state: dict[str, Any] = torch.load(io.BytesIO(payload), map_location="cpu", weights_only=True)
    return state
