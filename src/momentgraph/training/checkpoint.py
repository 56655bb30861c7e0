"""A training run's state between two epochs, from which a killed run goes on."""

import io
import time
from pathlib import Path
from typing import Any, TypedDict

import torch
from torch import Tensor, nn

from momentgraph.utils.files import read_entry, write_entry
from momentgraph.utils.progress import console

SAVING_SHARE = 0.03  # of a run's time, at most
SAVING_PACE = 5e7  # bytes of weights a second, with all else that is saved; assumed until a save is timed


class TrainingState(TypedDict):
    records: list[dict[str, float]]  # one for each finished epoch
    best_weights: dict[str, Tensor]


class Checkpoint:
    """Saves and restores a run. Without a path, nothing is kept."""

    def __init__(self, path: Path | None, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self.path, self.model, self.optimiser = path, model, optimiser
        seconds = sum(parameter.nbytes for parameter in model.parameters()) / SAVING_PACE
        self._due = time.monotonic() + seconds / SAVING_SHARE

    def restore(self) -> TrainingState | None:
        if not (self.path and (state := load_state(self.path))):
            return None
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        progress: TrainingState = state["progress"]
        console.print(f"Going on after epoch {len(progress['records'])}.")
        return progress

    def save_if_due(self, progress: TrainingState) -> None:
        """Save, unless epochs are so short that saving each would slow the run."""
        if not self.path or (started := time.monotonic()) < self._due:
            return
        state = {"model": self.model.state_dict(), "optimiser": self.optimiser.state_dict()}
        save_state(self.path, state | {"progress": progress})
        self._due = started + (time.monotonic() - started) / SAVING_SHARE


def save_state(path: Path, state: dict[str, Any]) -> None:
    """Save a state as an entry of the cache."""
    torch.save(state, image := io.BytesIO())
    write_entry(path, image.getbuffer())


def load_state(path: Path) -> dict[str, Any] | None:
    """Load a saved state onto the host, unless it is gone or damaged."""
    if (payload := read_entry(path)) is None:
        return None
    state: dict[str, Any] = torch.load(io.BytesIO(payload), map_location="cpu", weights_only=True)
    return state
