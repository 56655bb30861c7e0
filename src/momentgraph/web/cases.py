"""What the page's browser lists: each test item's true spans, and every model's predicted ones."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from momentgraph.datasets.records import Clip, Dataset, Query
from momentgraph.metrics.grounding import best_iou
from momentgraph.report.results import Result

SPANS_SHOWN = 3


class Mark(NamedTuple):
    start: float
    end: float
    label: str


class Attempt(NamedTuple):
    score: float  # from 0 to 100
    marks: list[Mark]


class Case(NamedTuple):
    video: str
    text: str
    split: str
    tags: list[str]  # classes, or types of composition
    truth: list[Mark]
    attempts: dict[str, Attempt]  # by model

    @property
    def total_score(self) -> float:
        return sum(attempt.score for attempt in self.attempts.values())


def list_cases(annotated: Dataset, runs: Mapping[str, tuple[Result, dict[str, Any]]]) -> list[Case]:
    """From each model's result and its predictions by split and item."""
    items = {item.id: item for item in annotated.items}
    cases = []
    for split, outcomes in next(iter(runs.values()))[0].outcomes.items():
        for name, outcome in outcomes.items():
            item = items[name]
            attempts = {
                model: _attempt(item, predictions[split].get(name), result.outcomes[split][name].score)
                for model, (result, predictions) in runs.items()
            }
            groups = [group for group in outcome.groups if group != "total"]
            if isinstance(item, Query):
                text, tags, truth = item.sentence, groups, [_mark(*span, "") for span in item.spans]
            else:
                text, tags = ", ".join(item.labels) or "no event", [*item.labels, *groups]
                truth = [_mark(*event.span, event.label) for event in item.events]
            cases.append(Case(item.video, text, split, tags, truth, attempts))
    return cases


def _attempt(item: Query | Clip, predicted: Any, score: float) -> Attempt:
    if predicted is None:
        return Attempt(0, [])
    if isinstance(item, Clip):
        return Attempt(round(score, 1), [_mark(**event) for event in predicted])
    # A query's outcome only tells a hit from a miss; its IoU orders the misses too.
    iou = float(best_iou([predicted["span"]], [item.spans])[0])
    spans = enumerate(predicted["spans"][:SPANS_SHOWN], 1)
    return Attempt(round(100 * iou, 1), [_mark(start, end, str(rank)) for rank, (start, end, _) in spans])


def _mark(start: float, end: float, label: str) -> Mark:
    return Mark(round(start, 2), round(end, 2), label)
