"""The grounding baseline that sees only a video's duration."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.metrics.grounding import flatten_spans, span_iou

GRID_STEPS = 50


def best_constant_interval(true: Sequence[ArrayLike] | NDArray, durations: ArrayLike) -> tuple[float, float]:
    """The (start, end), as shares of the duration on a grid of 0.02, with the best R@1 at IoU 0.5.

    Mean IoU breaks ties.
    """
    spans, counts = flatten_spans(true)
    seconds = np.asarray(durations, dtype=np.float64).repeat(counts)[:, None]
    first_spans = counts.cumsum() - counts

    def merit(interval: NDArray[np.float64]) -> tuple[int, float]:
        iou = np.maximum.reduceat(span_iou(interval * seconds, spans), first_spans)
        return int((iou >= 0.5).sum()), float(iou.sum())

    start, end = max(np.column_stack(np.triu_indices(GRID_STEPS + 1, k=1)) / GRID_STEPS, key=merit)
    return float(start), float(end)
