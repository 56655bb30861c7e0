"""The two graphs before any learning: which nodes there are, and their word vectors.

Both have the same layout. Nodes come in G groups, which are a video's segments or a sentence's
predicate structures, and each group has A action and O object slots.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from momentgraph.features.stream import Stream
from momentgraph.language.records import Parse
from momentgraph.models.common.grounding_settings import GraphSettings
from momentgraph.tasks.grounding.examples import Footage, Lexicon
from momentgraph.tasks.stored import StoredRows
from momentgraph.utils.intervals import time_grid


@dataclass(frozen=True)
class Slots:
    """One level of a sentence's graph."""

    vectors: NDArray[np.float32]  # (G, slots, word width)
    filled: NDArray[np.bool_]  # (G, slots)


@dataclass(frozen=True)
class Segments:
    """A video on VISA's grid of T segments."""

    times: NDArray[np.float32]  # (T, 2), as shares of the duration
    clips: StoredRows  # (T, K, D)
    labels: dict[str, NDArray[np.intp]]  # by role, (T, slots); -1 where the detector found too few


def segment_grid(duration_seconds: float, settings: GraphSettings) -> NDArray[np.float64]:
    """(T, 2) seconds. A long video gets `max_segments` equal, longer segments, and is never cut off."""
    return time_grid(
        duration_seconds, max(settings.segment_seconds, duration_seconds / settings.max_segments)
    )


def segment_video(footage: Footage, settings: GraphSettings) -> Segments:
    """Each stream joins the segments by overlap in time."""
    duration = footage.duration_seconds
    times = segment_grid(duration, settings)
    edges = np.linspace(times[:, 0], times[:, 1], settings.clips_per_segment + 1, axis=1)  # (T, K + 1)
    clips = StoredRows(partial(_read_clips, footage.stores["visual"], footage.id, edges), range(len(times)))
    labels = {}
    for role, count in (("actions", settings.actions_per_segment), ("objects", settings.objects_per_segment)):
        if role in footage.stores:
            labels[role] = _best_labels(footage.stream(role), times, count)
        else:  # without a detector, one blank node in each segment takes up the clip features
            labels[role] = np.tile([0] + [-1] * (count - 1), (len(times), 1))
    return Segments((times / duration).astype(np.float32), clips, labels)


def _read_clips(store: Mapping[str, Stream], video: str, edges: NDArray[np.float64]) -> NDArray[np.float32]:
    """(T, K, D), between each segment's (T, K + 1) edges."""
    parts = np.stack([edges[:, :-1], edges[:, 1:]], axis=-1)
    return store[video].on_grid(parts.reshape(-1, 2)).reshape(*parts.shape[:2], -1)


def _best_labels(stream: Stream, times: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    assert stream.labels is not None
    # Only the labels that occur, since a vocabulary may hold thousands; the first few fill out the slots.
    classes = np.union1d(stream.labels, np.arange(count))
    scores = np.zeros((len(stream.times), len(classes)), np.float32)
    np.put_along_axis(scores, classes.searchsorted(stream.labels), stream.values, axis=1)
    pooled = stream.weights_in(times) @ scores  # (T, classes)
    best = np.argsort(-pooled, axis=1, kind="stable")[:, :count]
    return np.where(np.take_along_axis(pooled, best, axis=1) > 0, classes[best], -1)


def sentence_slots(parse: Parse, lexicon: Lexicon) -> tuple[Slots, Slots]:
    """Predicates as actions and their arguments as objects. The mean word stands in for a missing verb."""
    mean_word = lexicon.phrase(parse.words) / max(len(parse.words), 1)
    predicates = np.stack([lexicon.phrase(f.predicate) if f.predicate else mean_word for f in parse.frames])
    counts = np.array([len(frame.arguments) for frame in parse.frames])
    filled = np.arange(max(counts.max(), 1)) < counts[:, None]
    arguments = np.zeros((*filled.shape, len(mean_word)), np.float32)
    for group, frame in enumerate(parse.frames):
        for slot, argument in enumerate(frame.arguments):
            arguments[group, slot] = lexicon.phrase(argument)
    return Slots(predicates[:, None].astype(np.float32), np.ones((len(predicates), 1), bool)), Slots(
        arguments, filled
    )
