"""Making DVC run a stage again after some of its inputs were out of reach.

Such a stage leaves a record, and `stamp` then gives it a new attempt, which DVC's run cache cannot know.
A successful attempt stays in the stamp: without it, DVC would restore the outputs of the failed one.
"""

import uuid
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from momentgraph.datasets.records import Dataset
from momentgraph.pipeline import layout
from momentgraph.utils.files import read_json, write_json
from momentgraph.utils.progress import console


@dataclass(frozen=True)
class Attempt:
    id: str | None = None  # None for the first
    is_complete: bool = True


def next_attempt(dataset: str, stage: str) -> str | None:
    path = layout.attempt(dataset, stage)
    last = read_json(path, Attempt) if path.exists() else Attempt()
    return last.id if last.is_complete else uuid.uuid4().hex


def stamped(dataset: str, stage: str, *keys: str) -> Any:
    """What a stage's stamp holds below these keys. None if the stage runs without one, outside DVC."""
    path = layout.stamp(dataset, stage)
    return reduce(getitem, keys, read_json(path, dict[str, Any])) if path.exists() else None


def count_reachable(dataset: Dataset) -> int:
    """How many videos' files were found and could be read, whether or not they decode."""
    return sum(
        bool(own.file) and not str(own.problem).startswith("cannot be read")
        for own in dataset.videos.values()
    )


def record_attempt(dataset: str, stage: str, *, is_complete: bool) -> None:
    write_json(layout.attempt(dataset, stage), Attempt(stamped(dataset, stage, "attempt"), is_complete))
    if not is_complete:
        console.print("Some files were out of reach. The next `dvc repro` tries them again.")
