"""Cutting a long video into overlapping windows, so that pooling does not blur its moments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch

from momentgraph.features.stream import Stream, crop, window_rows
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.utils.intervals import overlap_seconds

WINDOWS_PER_MOMENT = 3  # so a moment of up to two thirds of a window lies whole in one
SEGMENTS_PER_MOMENT = 8  # pooling that leaves the median moment this many segments does no harm
HELD_PERCENT = 95  # of the moments, which a window must hold whole


@dataclass(frozen=True)
class Window:
    footage: Footage
    start_seconds: float
    end_seconds: float


def window_length(examples: Sequence[QueryExample], segment_seconds: float, max_segments: int) -> float:
    """The seconds that a model should read at once, judged by the lengths of these queries' moments."""
    lengths = [end - start for query in examples for start, end in query.spans]
    usual, long = np.percentile(lengths, [50, HELD_PERCENT]).tolist()
    sharp = max_segments * max(segment_seconds, usual / SEGMENTS_PER_MOMENT)
    return max(sharp, long * WINDOWS_PER_MOMENT / (WINDOWS_PER_MOMENT - 1))


def cut_windows(footage: Footage, seconds: float) -> list[Window]:
    """Cut a video into overlapping windows, which start and end on its rows."""
    times = leading_stream(footage).times
    length = max(2, round(seconds / (times[0, 1] - times[0, 0])))
    windows = []
    for rows in window_rows(len(times), length, hop=length // WINDOWS_PER_MOMENT):
        start, end = float(times[rows.start, 0]), float(times[rows.stop - 1, 1])
        stores = {name: _Cropped(footage, name, start, end) for name in footage.stores}
        windows.append(Window(Footage(footage.id, end - start, stores), start, end))
    return windows


def in_random_window(query: QueryExample, windows: Sequence[Window]) -> QueryExample:
    """Move a query into one of the windows that hold most of one of its spans; without spans, into any."""
    extents = np.array([(window.start_seconds, window.end_seconds) for window in windows])
    spans, choices = np.reshape(query.spans, (-1, 2)), np.arange(len(windows))
    held = overlap_seconds(spans, extents)  # (spans, windows)
    if len(spans):
        choices = np.isclose(held, held.max(axis=1, keepdims=True)).nonzero()[1]
    chosen = choices[int(torch.randint(len(choices), ()))]
    shown = spans[held[:, chosen] > 0] if held[:, chosen].any() else spans
    moved = shown.clip(*extents[chosen]) - extents[chosen, 0]
    return replace(query, footage=windows[chosen].footage, spans=tuple(map(tuple, moved.tolist())))


def leading_stream(footage: Footage) -> Stream:
    """The stream whose rows the windows follow."""
    return _whole_stream(footage, "visual" if "visual" in footage.stores else next(iter(footage.stores)))


@lru_cache(maxsize=8)  # a video's windows are read one after another
def _whole_stream(footage: Footage, name: str) -> Stream:
    return footage.stream(name)


class _Cropped(Mapping[str, Stream]):
    """A store of one window, which is read when asked for."""

    def __init__(self, footage: Footage, name: str, start_seconds: float, end_seconds: float) -> None:
        self.footage, self.name, self.extent = footage, name, (start_seconds, end_seconds)

    def __getitem__(self, video: str) -> Stream:
        return crop(_whole_stream(self.footage, self.name), *self.extent)

    def __iter__(self) -> Iterator[str]:
        return iter([self.footage.id])

    def __len__(self) -> int:
        return 1
