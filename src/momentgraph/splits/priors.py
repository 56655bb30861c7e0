"""The grounding baselines that never see the video. Intervals are shares of its duration."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.utils.intervals import HIT_IOU, flatten_spans, iou

Interval = tuple[float, float]
Goal = Literal["r1_0.5", "miou"]

GRID_STEPS = 50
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
    constant = best_interval(grid_merits(spans, durations), goal)
    by_verb = {
        verb: best_interval(own, goal) for verb, own in merits_by_verb(verbs, spans, durations).items()
    }
    return {
        "whole-video": Prior((0.0, 1.0)),
        "constant": Prior(constant),
        "verb-prior": Prior(constant, by_verb),
    }


def interval_grid(steps: int = GRID_STEPS) -> NDArray[np.float64]:
    """Every (start, end) at multiples of 1 / steps: (K, 2)."""
    return np.column_stack(np.triu_indices(steps + 1, k=1)) / steps


def interval_ious(
    intervals: ArrayLike, true: Sequence[ArrayLike] | NDArray, durations: ArrayLike
) -> NDArray[np.float64]:
    """The IoU of each of K intervals with each of N queries' nearest span: (N, K)."""
    return np.concatenate(list(_iou_chunks(np.asarray(intervals), true, durations)))


def grid_merits(true: Sequence[ArrayLike] | NDArray, durations: ArrayLike) -> NDArray[np.float64]:
    """For each interval of the grid, its hits and its summed IoU: (2, K). Merits of disjoint queries add."""
    chunks = _iou_chunks(interval_grid(), true, durations)
    return np.sum([[(iou >= HIT_IOU).sum(axis=0), iou.sum(axis=0)] for iou in chunks], axis=0)


def best_interval(merits: NDArray[np.float64], goal: Goal = "r1_0.5") -> Interval:
    """The grid's best interval by `goal`. The other merit breaks ties, and then the grid's order."""
    hits, iou = merits
    start, end = interval_grid()[np.lexsort((-iou, -hits) if goal == "r1_0.5" else (-hits, -iou))[0]]
    return float(start), float(end)


def best_constant_interval(true: Sequence[ArrayLike] | NDArray, durations: ArrayLike) -> Interval:
    """The (start, end), as shares of the duration on a grid of 0.02, with the best R@1 at IoU 0.5.

    Mean IoU breaks ties.
    """
    return best_interval(grid_merits(true, durations))


def merits_by_verb(
    verbs: Sequence[str | None], true: Sequence[ArrayLike], durations: Sequence[float]
) -> dict[str, NDArray[np.float64]]:
    """`grid_merits` of each verb that has enough queries for a prior of its own."""
    rows = defaultdict(list)
    for row, verb in enumerate(verbs):
        rows[verb].append(row)
    return {
        verb: grid_merits([true[row] for row in own], [durations[row] for row in own])
        for verb, own in rows.items()
        if verb is not None and len(own) >= MIN_QUERIES_FOR_PRIOR
    }


def _iou_chunks(
    intervals: NDArray[np.float64], true: Sequence[ArrayLike] | NDArray, durations: ArrayLike
) -> Iterator[NDArray[np.float64]]:
    all_seconds = np.asarray(durations, dtype=np.float64)
    for first in range(0, len(true), CHUNK_QUERIES):
        chunk = slice(first, first + CHUNK_QUERIES)
        spans, counts = flatten_spans(true[chunk])
        seconds = all_seconds[chunk].repeat(counts)
        ious = iou(intervals * seconds[:, None, None], spans[:, None])
        yield ious if len(spans) == len(counts) else np.maximum.reduceat(ious, counts.cumsum() - counts)
