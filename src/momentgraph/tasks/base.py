"""What the train and evaluate stages ask of a task."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic

from numpy.typing import NDArray

from momentgraph.metrics.paired import Outcome
from momentgraph.models.base import Example, Model
from momentgraph.splits.records import TRAIN, VALIDATION
from momentgraph.utils.errors import InputError

Scores = dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Scores]  # by group of items; each also counts its "items" and how many were "covered"
    predictions: dict[str, object]  # by item id, in a form that people read
    outcomes: dict[str, Outcome]  # by item id, for comparing models item by item


class Task(Generic[Example]):
    """A data set's annotations, features and splits, joined."""

    widths: dict[str, int]

    def examples(self, split: str) -> dict[str, Example]:
        """By id, for the split's items that have features."""
        raise NotImplementedError

    def judge(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        """Score every annotated item of the split. One without an answer is a miss."""
        raise NotImplementedError

    def merit(self, evaluation: Evaluation) -> float:
        """The one figure by which an epoch is chosen."""
        raise NotImplementedError

    def evaluate(self, model: Model[Example], split: str) -> Evaluation:
        examples = self.examples(split)
        return self.judge(split, dict(zip(examples, model.predict(list(examples.values())), strict=True)))

    def validate(self, model: Model[Example]) -> float:
        return self.merit(self.evaluate(model, VALIDATION))

    def training_examples(self) -> list[Example]:
        examples = {split: self.examples(split) for split in (TRAIN, VALIDATION)}
        for split, found in examples.items():
            if not found:
                raise InputError(f"no video of the {split} split has features; the stages above say why")
        return list(examples[TRAIN].values())
