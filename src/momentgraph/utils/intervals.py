"""Intervals of time: grids, overlap, IoU and runs."""

import math

import numpy as np
from numpy.typing import NDArray

# Containers round durations to the millisecond; that must not open a new row.
ROUNDING_SECONDS = 1e-3


def time_grid(duration_seconds: float, step_seconds: float) -> NDArray[np.float64]:
    """(T, 2) starts and ends. The last row may be short and ends at the duration; there is always one."""
    rows = max(1, math.ceil((duration_seconds - ROUNDING_SECONDS) / step_seconds))
    edges = np.append(np.arange(rows) * step_seconds, duration_seconds)
    return np.column_stack([edges[:-1], edges[1:]])


def overlap_seconds(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """How long each of (M, 2) spans overlaps each of (N, 2): (M, N)."""
    latest_start = np.maximum(first[:, None, 0], second[None, :, 0])
    earliest_end = np.minimum(first[:, None, 1], second[None, :, 1])
    return np.maximum(earliest_end - latest_start, 0.0)
