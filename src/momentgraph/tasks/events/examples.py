"""A clip as the event models see it, and the rule that turns spans into segment labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip, Event
from momentgraph.features.stream import TextTable
from momentgraph.tasks.stored import Rows
from momentgraph.utils.intervals import overlap_seconds, time_grid

TRAINING_SEGMENTS = 120  # the longest piece of a video that is trained on


@dataclass(frozen=True)
class Prompts:
    """Text vectors of C classes, in each stream's own space. Background comes last, with id C."""

    audio: NDArray[np.float32]  # (C + 1, D)
    visual: NDArray[np.float32]  # (C + 1, D)
    whole_video: NDArray[np.float32]  # (C, D), in the visual space

    @property
    def background(self) -> int:
        return len(self.whole_video)


@dataclass(frozen=True)
class ClipExample:
    audio: Rows  # (T, D)
    visual: Rows  # (T, D)
    prompts: Prompts  # the same for every clip of a batch
    targets: NDArray[np.int64] | None = None  # (T,) class ids

    def piece(self, first: int, after: int) -> "ClipExample":
        targets = None if self.targets is None else self.targets[first:after]
        return ClipExample(self.audio[first:after], self.visual[first:after], self.prompts, targets)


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


BACKGROUND_PROMPT = "other"
VIDEO_PROMPT = "a full video of {}"


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels})


def prompt_texts(classes: Sequence[str]) -> list[str]:
    """All that `prompts_for` looks up."""
    return [*classes, BACKGROUND_PROMPT, *map(VIDEO_PROMPT.format, classes)]


def prompts_for(classes: Sequence[str], audio: TextTable, visual: TextTable) -> Prompts:
    """From the text vectors in each stream's space."""
    names = [*classes, BACKGROUND_PROMPT]
    return Prompts(audio[names], visual[names], visual[[VIDEO_PROMPT.format(name) for name in classes]])
