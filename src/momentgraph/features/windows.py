"""Overlapping windows over a long video's rows."""

import numpy as np

from momentgraph.features.stream import Stream


def window_rows(rows: int, length: int, hop: int) -> list[slice]:
    """Windows of `length` rows that cover them all. The last ends at the last row, so none is short."""
    last = max(0, rows - length)
    return [slice(first, min(first + length, rows)) for first in (*range(0, last, max(1, hop)), last)]


def crop(stream: Stream, start_seconds: float, end_seconds: float) -> Stream:
    """The rows within a span, timed as if the video began and ended there."""
    first = min(int(np.searchsorted(stream.times[:, 1], start_seconds + 1e-6)), len(stream.times) - 1)
    rows = slice(first, max(first + 1, int(np.searchsorted(stream.times[:, 0], end_seconds - 1e-6))))
    times = stream.times[rows].clip(start_seconds, end_seconds) - start_seconds
    return Stream(times, stream.values[rows], None if stream.labels is None else stream.labels[rows])
