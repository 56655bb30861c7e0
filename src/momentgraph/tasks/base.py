"""What both tasks have, without PyTorch: a video's features, and a data set's examples and scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from momentgraph.features.stream import Stream
from momentgraph.metrics.paired import Outcome
from momentgraph.splits.records import TRAIN, VALIDATION
from momentgraph.utils.errors import InputError

Example = TypeVar("Example")
Predict = Callable[[Sequence[Example]], Sequence[NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class Footage:
    """One video. Its streams are read when asked for, so a data set need not fit in memory."""

    id: str
    duration_seconds: float
    stores: Mapping[str, Mapping[str, Stream]]  # by the stream's name, then by video

    def stream(self, name: str) -> Stream:
        return self.stores[name][self.id]


@dataclass(frozen=True, eq=False)
class LazyRows:
    """Some rows of one video's features, which `np.asarray` reads."""

    read: Callable[[], NDArray[np.float32]]  # gives the whole video, so that its pieces share one copy
    rows: range

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "LazyRows":
        return LazyRows(self.read, self.rows[rows])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.float32]:
        return np.array(self.read()[self.rows.start : self.rows.stop], dtype)


Rows = NDArray[np.float32] | LazyRows


@dataclass(frozen=True)
class Evaluation:
    """The scores of one split."""

    scores: dict[str, dict[str, float]]  # by group; each also counts its "items" and those "covered"
    predictions: dict[str, object]  # by item id, in a form that people read
    outcomes: dict[str, Outcome]  # by item id, for comparing models item by item


class Task(Generic[Example]):
    """A data set's annotations, features and splits, joined."""

    selection_metric: str  # the score by which an epoch is chosen
    widths: dict[str, int]

    def examples(self, split: str) -> dict[str, Example]:
        """The split's items that have features, by id."""
        raise NotImplementedError

    def score(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        """Score every annotated item of the split. One without an answer is a miss."""
        raise NotImplementedError

    def evaluate(self, predict: Predict[Example], split: str) -> Evaluation:
        examples = self.examples(split)
        return self.score(split, dict(zip(examples, predict(list(examples.values())), strict=True)))

    def validate(self, predict: Predict[Example]) -> float:
        return self.evaluate(predict, VALIDATION).scores["total"][self.selection_metric]

    def training_examples(self) -> list[Example]:
        for split in (TRAIN, VALIDATION):
            if not self.examples(split):
                raise InputError(f"no video of the {split} split has features; the stages above say why")
        return list(self.examples(TRAIN).values())


def footage_by_id(
    durations: Mapping[str, float], stores: Mapping[str, Mapping[str, Stream]]
) -> dict[str, Footage]:
    """The videos that have every stream."""
    return {
        video: Footage(video, seconds, stores)
        for video, seconds in durations.items()
        if all(video in store for store in stores.values())
    }
