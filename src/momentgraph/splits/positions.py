"""Where moments lie in their videos, which a model can learn without reading or watching."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.datasets.records import Dataset, Query, Span
from momentgraph.splits.priors import (
    HIT_IOU,
    best_constant_interval,
    best_interval,
    grid_merits,
    interval_grid,
    interval_ious,
)

QUERIES_PER_CELL = 200
MOST_BINS = 5
RIVAL_SHARE = 0.93  # of the best interval's hits


class Moments(NamedTuple):
    spans: list[tuple[Span, ...]]
    durations: list[float]

    @classmethod
    def of(cls, queries: Sequence[Query], durations: dict[str, float]) -> Self:
        return cls([query.spans for query in queries], [durations[query.video] for query in queries])

    def ious(self, intervals: ArrayLike) -> NDArray[np.float64]:
        return interval_ious(intervals, *self)

    def relative(self) -> NDArray[np.float64]:
        """Each query's first span as shares of its video: (N, 2)."""
        return np.array([spans[0] for spans in self.spans]) / np.array(self.durations)[:, None]


def video_durations(dataset: Dataset) -> dict[str, float]:
    """Seconds by video. Where the duration is unknown, the last annotated moment's end stands in."""
    last_end: dict[str, float] = {}
    for query in dataset.queries:
        last_end[query.video] = max(last_end.get(query.video, 0.0), *(end for _, end in query.spans))
    return {video: dataset.videos[video].duration_seconds or end for video, end in last_end.items()}


def without_easy(dataset: Dataset, queries: Sequence[Query], least_iou: float) -> list[Query]:
    """Drop the queries that can be answered without their sentence.

    The paper removes what is "easily predicted solely based on videos" and gives no rule. Here that is a
    moment which the whole video, or the corpus's best constant interval, matches at `least_iou`. Videos
    of unknown duration are not judged.
    """
    judged = [query for query in queries if dataset.videos[query.video].duration_seconds]
    if not judged:
        return list(queries)
    moments = Moments.of(judged, video_durations(dataset))
    ious = moments.ious([(0.0, 1.0), best_constant_interval(*moments)]).max(axis=1)
    easy = {query.id for query, iou in zip(judged, ious, strict=True) if iou >= least_iou}
    return [query for query in queries if query.id not in easy]


def rival_hits(moments: Moments) -> NDArray[np.bool_]:
    """Which queries are hit by each interval that training might find best, the best first: (N, K)."""
    merits = grid_merits(*moments)
    rivals = interval_grid()[merits[0] >= RIVAL_SHARE * merits[0].max()]
    return moments.ious(np.vstack([best_interval(merits), rivals])) >= HIT_IOU


def position_cells(moments: Moments, hit: NDArray[np.bool_]) -> list[int]:
    """Group queries by quantile of start, quantile of length, and whether the best interval is a `hit`."""
    bins = int(np.clip(np.sqrt(len(hit) / QUERIES_PER_CELL), 1, MOST_BINS))
    start, end = moments.relative().T

    def quantile(values: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)

    return ((quantile(start) * bins + quantile(end - start)) * 2 + hit).tolist()
