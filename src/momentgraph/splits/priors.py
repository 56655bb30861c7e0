"""The blind grounding baselines, which never see the video. Intervals are shares of its duration."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.utils.intervals import HIT_IOU, flatten_spans, iou

Interval = tuple[float, float]
Goal = Literal["r1_0.5", "miou"]

GRID = np.column_stack(np.triu_indices(51, k=1)) / 50  # every (start, end) at multiples of 0.02
CHUNK_QUERIES = 64  # so that a chunk's IoUs stay in the processor's cache
MIN_QUERIES_FOR_PRIOR = 10


class Prior(NamedTuple):
    """A blind baseline: an interval for each common verb, and a constant one for all other sentences."""

    constant: Interval
    by_verb: Mapping[str, Interval] = {}

    def guess(self, verb: str | None) -> Interval:
        return self.by_verb.get(verb or "", self.constant)


def blind_priors(
    verbs: Sequence[str | None], spans: Sequence[ArrayLike], durations: Sequence[float], goal: Goal = "r1_0.5"
) -> dict[str, Prior]:
    """Fit the blind baselines to each training query's content verb, true spans and video's duration."""
    rows = defaultdict(list)
    for row, verb in enumerate(verbs):
        rows[verb].append(row)
    by_verb = {
        verb: best_interval(grid_scores([spans[row] for row in own], [durations[row] for row in own]), goal)
        for verb, own in rows.items()
        if verb is not None and len(own) >= MIN_QUERIES_FOR_PRIOR
    }
    constant = best_interval(grid_scores(spans, durations), goal)
    priors = Prior((0.0, 1.0)), Prior(constant), Prior(constant, by_verb)
    return dict(zip(("whole-video", "constant", "verb-prior"), priors, strict=True))


def grid_scores(spans: Sequence[ArrayLike], durations: Sequence[float]) -> NDArray[np.float64]:
    """Count the hits of each interval of the grid, and sum its IoUs: (2, K)."""
    chunks = interval_ious(GRID, spans, durations)
    return np.sum([[(ious >= HIT_IOU).sum(axis=0), ious.sum(axis=0)] for ious in chunks], axis=0)


def best_interval(scores: NDArray[np.float64], goal: Goal = "r1_0.5") -> Interval:
    """Choose the grid's best interval by `goal`. The other score breaks ties, and then the grid's order."""
    hits, ious = scores
    start, end = GRID[np.lexsort((-ious, -hits) if goal == "r1_0.5" else (-hits, -ious))[0]]
    return float(start), float(end)


def interval_ious(
    intervals: NDArray[np.float64], spans: Sequence[ArrayLike], durations: Sequence[float]
) -> Iterator[NDArray[np.float64]]:
    """Yield the IoU of K intervals with each query's nearest true span, in chunks of (queries, K)."""
    for first in range(0, len(spans), CHUNK_QUERIES):
        chunk = slice(first, first + CHUNK_QUERIES)
        true, counts = flatten_spans(spans[chunk])
        ious = iou(intervals * np.repeat(durations[chunk], counts)[:, None, None], true[:, None])
        yield ious if len(true) == len(counts) else np.maximum.reduceat(ious, counts.cumsum() - counts)
