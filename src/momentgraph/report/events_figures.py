"""Figures of the events models."""

from pathlib import Path

from momentgraph.training.model import Model
from momentgraph.training.task import Task


def draw(task: Task, model: Model, split: str, folder: Path) -> None:
    """Write the model's figures for a test split, if it has any."""
