"""Intervals of time: grids, overlap, IoU and runs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", NDArray[Any], "Tensor")

HIT_IOU = 0.5  # a predicted span with at least this IoU is a hit
# Containers round durations to the millisecond; that must not open a new row.
ROUNDING_SECONDS = 1e-3


def time_grid(duration_seconds: float, step_seconds: float) -> NDArray[np.float64]:
    """Cut a duration into (T, 2) starts and ends. The last row may be short; there is always one."""
    rows = max(1, math.ceil((duration_seconds - ROUNDING_SECONDS) / step_seconds))
    edges = np.append(np.arange(rows) * step_seconds, duration_seconds)
    return np.column_stack([edges[:-1], edges[1:]])


def overlap_seconds(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """Measure how long each of (M, 2) spans overlaps each of (N, 2): (M, N)."""
    latest_start = np.maximum(first[:, None, 0], second[None, :, 0])
    earliest_end = np.minimum(first[:, None, 1], second[None, :, 1])
    return np.maximum(earliest_end - latest_start, 0.0)


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of broadcast (..., 2) spans. Reversed, empty and NaN spans score 0."""
    # Arrays and tensors share `clip`, which here is an elementwise minimum or maximum.
    start, end, other_start, other_end = first[..., :1], first[..., 1:], second[..., :1], second[..., 1:]
    overlap = end.clip(max=other_end) - start.clip(min=other_start)
    hull = end.clip(min=other_end) - start.clip(max=other_start)
    apart = ~(overlap > 0)
    overlap[apart], hull[apart] = 0, 1
    return (overlap / hull)[..., 0]


def flatten_spans(true: Sequence[ArrayLike] | NDArray) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Join the queries' true spans into (S, 2), and count how many each query has."""
    if isinstance(true, np.ndarray) and true.shape[1:] == (2,):
        spans, counts = np.asarray(true, np.float64), np.ones(len(true), np.intp)
    else:
        answers = [np.atleast_2d(np.asarray(answer, np.float64)) for answer in true]
        for row, answer in enumerate(answers):
            if answer.shape[1:] != (2,) or not len(answer):
                raise ValueError(f"true[{row}] must be one or more (start, end) pairs, not {true[row]}")
        spans, counts = np.concatenate(answers), np.array([len(answer) for answer in answers])
    if not (is_span := np.isfinite(spans).all(axis=1) & (spans[:, 0] <= spans[:, 1])).all():
        row = int(np.searchsorted(counts.cumsum(), is_span.argmin(), side="right"))
        raise ValueError(f"true[{row}] must be finite, with no end before its start; got {true[row]}")
    return spans, counts


def runs_by_class(labels: list[int]) -> defaultdict[int, list[tuple[int, int]]]:
    """Find each class's maximal runs, as (first segment, segment after the last)."""
    runs, start = defaultdict(list), 0
    for label, run in groupby(labels):
        end = start + len(list(run))
        runs[label].append((start, end))
        start = end
    return runs
