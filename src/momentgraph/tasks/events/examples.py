"""A clip as the event models see it: its segments, their labels, and the classes' prompts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip, Event
from momentgraph.features.stream import TextTable
from momentgraph.tasks.base import Footage, LazyRows, Rows
from momentgraph.utils.intervals import overlap_seconds, time_grid

TRAINING_SEGMENTS = 120  # the longest piece of a video that is trained on
BACKGROUND_PROMPT = "other"
VIDEO_PROMPT = "a full video of {}"


@dataclass(frozen=True)
class Prompts:
    """Text vectors of C classes: the bare name, as in OV-AVEBench. Background comes last, with id C."""

    by_stream: dict[str, NDArray[np.float32]]  # (C + 1, D), in the space of each stream that has a text side
    whole_video: NDArray[np.float32]  # (C, D), in the visual space

    @property
    def background(self) -> int:
        return len(self.whole_video)


@dataclass(frozen=True)
class ClipExample:
    streams: Mapping[str, Rows]  # (T, D) each
    prompts: Prompts  # the same for every clip of a batch
    targets: NDArray[np.int64] | None = None  # (T,) class ids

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
            texts["visual"][[VIDEO_PROMPT.format(name) for name in classes]],
        )

    def __call__(self, footage: Footage, events: Sequence[Event] | None = None) -> ClipExample:
        times = scored_segments(footage.duration_seconds, self.step_seconds)
        streams = {
            name: LazyRows(partial(_read, footage, name, times), range(len(times))) for name in footage.stores
        }
        targets = None if events is None else segment_targets(events, times, self.classes)
        return ClipExample(streams, self.prompts, targets)


def _read(footage: Footage, name: str, times: NDArray[np.float64]) -> NDArray[np.float32]:
    return footage.stream(name).on_grid(times)


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels})


def prompt_texts(classes: Sequence[str]) -> list[str]:
    """Every text that these classes need a vector for."""
    return [*classes, BACKGROUND_PROMPT, *map(VIDEO_PROMPT.format, classes)]


def scored_segments(duration_seconds: float, step_seconds: float) -> NDArray[np.float64]:
    """The grid without a last row under half a step, so that a 10.02 s clip has ten segments."""
    times = time_grid(duration_seconds, step_seconds)
    is_sliver = len(times) > 1 and times[-1, 1] - times[-1, 0] < step_seconds / 2
    return times[:-1] if is_sliver else times


def segment_targets(
    events: Sequence[Event], times: NDArray[np.float64], classes: Sequence[str]
) -> NDArray[np.int64]:
    """A segment takes the class that covers most of it, if that is at least half, and background otherwise.

    An event too short for that marks the segment that holds its middle, so that none vanishes.
    """
    targets = np.full(len(times), len(classes))
    best_share = np.full(len(times), 0.5 - 1e-9)
    for label in sorted({event.label for event in events}):
        spans = _merge([event.span for event in events if event.label == label])
        shares = overlap_seconds(times, spans) / np.diff(times)  # (T, spans)
        covered = shares.sum(axis=1)
        brief = spans[shares.max(axis=0) < 0.5]
        middles = np.searchsorted(times[:, 0], brief.mean(axis=1), side="right") - 1
        covered[middles] = np.maximum(covered[middles], 0.5)
        wins = covered > best_share
        targets[wins], best_share[wins] = classes.index(label), covered[wins]
    return targets


def _merge(spans: list[tuple[float, float]]) -> NDArray[np.float64]:
    merged: list[list[float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return np.array(merged, dtype=np.float64)
