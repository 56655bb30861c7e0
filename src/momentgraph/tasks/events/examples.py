"""A clip as the event models see it: its segments, their labels, and the classes' prompts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip, Event, Span
from momentgraph.features.stream import TextTable
from momentgraph.tasks.base import Footage, LazyRows, Rows
from momentgraph.utils.intervals import time_grid

Value = TypeVar("Value")

TRAINING_SEGMENTS = 120  # the longest piece of a video that is trained on
BACKGROUND_PROMPT = "other"
VIDEO_PROMPT = "a full video of {}"
ROUNDING = 1e-9  # of a segment


@dataclass(frozen=True)
class Prompts:
    """Text vectors of C classes: the bare name, as in OV-AVEBench. Background's comes last."""

    by_stream: dict[str, NDArray[np.float32]]  # (C + 1, D), in the space of each stream that has a text side
    whole_video: NDArray[np.float32]  # (C, D), in the visual space if there is one


@dataclass(frozen=True)
class ClipExample:
    streams: Mapping[str, Rows]  # (T, D) each
    prompts: Prompts  # the same for every clip of a batch
    targets: NDArray[np.bool_] | None = None  # (T, C): the classes that each segment holds

    def __len__(self) -> int:
        return len(next(iter(self.streams.values())))

    def __getitem__(self, segments: slice) -> "ClipExample":
        targets = None if self.targets is None else self.targets[segments]
        return ClipExample(
            {name: rows[segments] for name, rows in self.streams.items()}, self.prompts, targets
        )


class ClipBuilder:
    """Makes examples, for the stages and for new videos alike. `texts` has each stream's `prompt_texts`."""

    def __init__(self, classes: Sequence[str], texts: Mapping[str, TextTable], step_seconds: float) -> None:
        self.classes, self.step_seconds = classes, step_seconds
        self.prompts = Prompts(
            {name: table[[*classes, BACKGROUND_PROMPT]] for name, table in texts.items() if table.texts},
            leading(texts)[[VIDEO_PROMPT.format(name) for name in classes]],
        )

    def __call__(self, footage: Footage, events: Sequence[Event] | None = None) -> ClipExample:
        times = scored_segments(footage.duration_seconds, self.step_seconds)
        streams = {
            name: LazyRows(partial(_read, footage, name, times), range(len(times))) for name in footage.stores
        }
        targets = None if events is None else segment_targets(events, times, self.classes)
        return ClipExample(streams, self.prompts, targets)


def leading(streams: Mapping[str, Value]) -> Value:
    """The visual stream's entry, or that of the sound where there is no picture."""
    return streams["visual" if "visual" in streams else "audio"]


def _read(footage: Footage, name: str, times: NDArray[np.float64]) -> NDArray[np.float32]:
    return footage.stream(name).on_grid(times)


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels})


def prompt_texts(classes: Sequence[str]) -> list[str]:
    """Every text that these classes need a vector for."""
    return [*classes, BACKGROUND_PROMPT, *map(VIDEO_PROMPT.format, classes)]


@lru_cache(maxsize=256)  # most data sets cut their clips to one length
def scored_segments(duration_seconds: float, step_seconds: float) -> NDArray[np.float64]:
    """The grid without a last row under half a step, so that a 10.02 s clip has ten segments."""
    times = time_grid(duration_seconds, step_seconds)
    times.setflags(write=False)
    is_sliver = len(times) > 1 and times[-1, 1] - times[-1, 0] < step_seconds / 2
    return times[:-1] if is_sliver else times


def segment_targets(
    events: Sequence[Event], times: NDArray[np.float64], classes: Sequence[str]
) -> NDArray[np.bool_]:
    """Mark the classes that cover at least half of each segment: (T, C).

    An event too short for that marks the segment that holds its middle. Events that only follow each other
    within a segment do not share it: it goes to the class that covers most, or that begins first.
    """
    targets = np.zeros((len(times), len(classes)), bool)
    if not events:
        return targets
    by_class: dict[str, list[Span]] = defaultdict(list)
    for event in events:
        by_class[event.label].append(event.span)
    total, best_share, best = np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(times), int)
    longest = (times[:, 1] - times[:, 0]).max()
    for label in sorted(by_class, key=lambda label: sorted(by_class[label])):
        spans, column = merged_spans(by_class[label]), classes.index(label)
        total += (shares := _covered_shares(spans, times))
        if (spans[:, 1] - spans[:, 0]).min() < 2 * longest:  # any other covers a whole segment
            middles = _middles_of_brief(spans, times)
            shares[middles] = np.maximum(shares[middles], 0.5)
        targets[:, column] = shares > 0.5 - ROUNDING
        wins = shares > best_share + ROUNDING
        best[wins], best_share[wins] = column, shares[wins]
    if len(by_class) == 1:
        return targets
    overlaps = total > _covered_shares(merged_spans([event.span for event in events]), times) + ROUNDING
    targets &= overlaps[:, None] | (best[:, None] == np.arange(len(classes)))
    return targets


def _covered_shares(spans: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of each segment that disjoint, ordered spans cover, from the seconds covered so far."""
    so_far = np.append(0, (spans[:, 1] - spans[:, 0]).cumsum()).repeat(2)[1:-1]
    covered = np.interp(times, spans.ravel(), so_far)
    return (covered[:, 1] - covered[:, 0]) / (times[:, 1] - times[:, 0])


def _middles_of_brief(spans: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.intp]:
    """The segment that holds the middle of each span which covers half of none."""
    middles = np.searchsorted(times[:, 0], spans.mean(axis=1), side="right") - 1
    near = times[np.minimum([middles, middles + 1], len(times) - 1)]  # the next may be a short last one
    covered = np.minimum(near[..., 1], spans[:, 1]) - np.maximum(near[..., 0], spans[:, 0])
    return middles[(covered / (near[..., 1] - near[..., 0]) < 0.5).all(axis=0)]


def merged_spans(spans: Iterable[Span]) -> NDArray[np.float64]:
    """Join the spans that touch or overlap, and put them in order: (N, 2)."""
    merged: list[list[float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return np.array(merged, dtype=np.float64)


def present_spans(
    is_present: NDArray[np.bool_], scores: NDArray, times: NDArray[np.float64]
) -> list[tuple[int, float, float, float]]:
    """Each run of a class in (T, C) flags, in order of time, as its class, start, end and mean score."""
    edges = np.diff(is_present.T, prepend=False, append=False).nonzero()
    runs = sorted(zip(edges[1][::2].tolist(), edges[1][1::2].tolist(), edges[0][::2].tolist(), strict=True))
    return [
        (label, float(times[first, 0]), float(times[after - 1, 1]), float(scores[first:after, label].mean()))
        for first, after, label in runs
    ]
