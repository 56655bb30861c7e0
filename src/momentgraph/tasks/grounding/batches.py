"""Queries and their videos as padded tensors.

Shapes: B queries, T segments, K clips in a segment, D a stream's width, W words, E the words' width,
G predicate structures, S slots in a segment or a structure, U distinct labels, N true spans.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import Parse
from momentgraph.tasks.base import Footage, LazyRows
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.tasks.grounding.windows import Window, cut_windows, in_random_window
from momentgraph.tasks.loading import Batch, Loader, length_mask, padded
from momentgraph.utils.intervals import time_grid

Phrase = Sequence[str]

TEXT_INPUTS = ("sentence", "words")
OTHER_VIDEOS = 3  # in which a query is looked for in vain


class Nodes(NamedTuple):
    """Vectors with their mask."""

    states: Tensor  # (..., nodes, width)
    mask: Tensor  # (..., nodes), false on padding

    def flat(self) -> "Nodes":
        """(B, G, S, width) to (B, G * S, width)."""
        return Nodes(self.states.flatten(1, 2), self.mask.flatten(1, 2))


class Labels(NamedTuple):
    """A detector's best labels in each segment. They repeat, so each one's vector is held once."""

    vectors: Tensor  # (U, E)
    classes: Tensor  # (U,) positions in the detector's vocabulary
    rows: Tensor  # (B, T, S) positions in U
    mask: Tensor  # (B, T, S)

    def nodes(self, by_label: Tensor) -> Nodes:
        """Put (U, width) states in their slots."""
        return Nodes(functional.embedding(self.rows, by_label), self.mask)


@dataclass(frozen=True, kw_only=True)
class QueryBatch(Batch):
    """What the model does not list among its inputs is empty, as are the true spans where it is to answer."""

    times: Tensor  # (B, T, 2) each segment's start and end in seconds
    shares: Tensor  # (B, T, 2) the same as shares of the duration
    durations: Tensor  # (B,) seconds
    clips: dict[str, Tensor]  # (B, T, K, D), for each stream
    labels: dict[str, Labels]  # for "actions" and "objects"
    sentence: Tensor  # (B, D), in the visual stream's space; empty if that has no text side
    words: Nodes  # (B, W, E)
    predicates: Nodes  # (B, G, 1, E)
    arguments: Nodes  # (B, G, S, E)
    parses: tuple[Parse, ...]
    video_ids: tuple[int, ...]  # equal for the queries of one video
    video_names: tuple[str, ...]  # the same for a video's windows
    spans: Nodes  # (B, N, 2) seconds

    @cached_property
    def streams(self) -> dict[str, Tensor]:
        """(B, T, D), for each stream."""
        return {name: clips.mean(dim=2) for name, clips in self.clips.items()}

    @property
    def inside(self) -> Tensor:
        """(B, T): the share of each segment that lies in a true span."""
        (start, end), spans = self.times[..., None, :].unbind(dim=-1), self.spans.states[:, None]
        overlap = (end.minimum(spans[..., 1]) - start.maximum(spans[..., 0])).clamp(min=0)
        return (overlap / (end - start).clamp(min=1e-9)).sum(dim=2).clamp(max=1)

    def true_spans(self) -> list[NDArray[np.float64]]:
        """Each query's (N, 2) spans, on the host."""
        return [spans[mask].numpy() for spans, mask in zip(*self.host.spans, strict=True)]

    def grids(self) -> list[NDArray[np.float64]]:
        """Each query's (T, 2) segments, on the host."""
        return [times[mask].numpy() for times, mask in zip(self.host.times, self.host.mask, strict=True)]


class Segmentation(NamedTuple):
    """How a video is cut. A long one gets `most` equal, longer segments, and is never cut off."""

    seconds: float
    most: int
    clips: int  # in each segment
    slots: Mapping[str, int]  # for each detector's labels


class SegmentedVideo(NamedTuple):
    times: NDArray[np.float64]  # (T, 2)
    clips: dict[str, LazyRows]  # (T, K, D)
    labels: dict[str, NDArray[np.intp]]  # (T, S); -1 where the detector found too few


@dataclass
class QueryLoader(Loader[QueryExample, QueryBatch]):
    segmentation: Segmentation | None = None  # by default, the rows of the first stream are the segments
    window_seconds: float = math.inf
    _videos: WeakKeyDictionary[Footage, SegmentedVideo] = field(default_factory=WeakKeyDictionary, init=False)
    _windows: dict[Footage, list[Window]] = field(default_factory=dict, init=False)

    def is_long(self, footage: Footage) -> bool:
        return footage.duration_seconds > self.window_seconds

    def windows(self, footage: Footage) -> list[Window]:
        if footage not in self._windows:
            self._windows[footage] = cut_windows(footage, self.window_seconds)
        return self._windows[footage]

    def in_window(self, query: QueryExample) -> QueryExample:
        """The query as it is trained on: if its video is long, in a random window around its moment."""
        return in_random_window(query, self.windows(query.footage)) if self.is_long(query.footage) else query

    def collate(self, examples: Sequence[QueryExample]) -> QueryBatch:
        if self.with_truth:
            examples = list(map(self.in_window, examples))
        videos, lexicon = [self._segmented(query.footage) for query in examples], examples[0].lexicon
        footage, nothing = (
            [query.footage for query in examples],
            Nodes(torch.empty(0), torch.empty(0, dtype=torch.bool)),
        )
        times = padded([video.times for video in videos])
        durations = torch.tensor([own.duration_seconds for own in footage], dtype=torch.float64)
        parses, reads_words = tuple(query.parse for query in examples), "words" in self.inputs
        words, predicates, arguments = _word_nodes(parses, lexicon.words) if reads_words else [nothing] * 3
        spans = [np.array(query.spans, np.float64).reshape(-1, 2) for query in examples]
        sentences = [query.sentence for query in examples if query.sentence is not None]
        return QueryBatch(
            mask=length_mask([len(video.times) for video in videos]),
            times=times,
            shares=times / durations[:, None, None],
            durations=durations,
            clips={
                name: self.cache.stack([video.clips[name] for video in videos], self.device)
                for name in videos[0].clips
            },
            labels={
                role: _labels([video.labels[role] for video in videos], lexicon.labels[role])
                for role in videos[0].labels
            },
            sentence=padded(sentences) if sentences and "sentence" in self.inputs else nothing.states,
            words=words,
            predicates=predicates,
            arguments=arguments,
            parses=parses,
            video_ids=tuple(map(footage.index, footage)),
            video_names=tuple(own.id for own in footage),
            spans=Nodes(padded(spans), length_mask(list(map(len, spans)))) if self.with_truth else nothing,
        ).to(self.device)

    def stream_rows(self, name: str) -> Iterator[NDArray[np.float32]]:
        """Each video's rows of one stream, as the extractor gave them."""
        return (footage.stream(name).values for footage in dict.fromkeys(q.footage for q in self.examples))

    def mismatched(self) -> Self:
        """A loader of each query put to a few other videos, none of them annotated with the same words."""
        videos = list(dict.fromkeys(query.footage for query in self.examples))
        places = {footage: place for place, footage in enumerate(videos)}
        shown = {(query.footage, query.parse.words) for query in self.examples}
        # Far apart in the list, since neighbours are often parts of one recording.
        steps = sorted({len(videos) * part // (OTHER_VIDEOS + 1) for part in range(1, OTHER_VIDEOS + 1)})
        return self.over(
            [
                replace(query, footage=other, spans=())
                for query in self.examples
                for other in (videos[(places[query.footage] + step) % len(videos)] for step in steps)
                if (other, query.parse.words) not in shown
            ]
        )

    def _segmented(self, footage: Footage) -> SegmentedVideo:
        if footage not in self._videos:
            self._videos[footage] = segment_video(footage, self.inputs, self.segmentation)
        return self._videos[footage]


def segment_video(footage: Footage, inputs: Sequence[str], cut: Segmentation | None) -> SegmentedVideo:
    """Join each stream to the segments, by overlap in time."""
    duration, streams = footage.duration_seconds, [n for n in inputs if n not in (*TEXT_INPUTS, *LABEL_ROLES)]
    if cut:
        times = time_grid(duration, max(cut.seconds, duration / cut.most))
    else:
        times = footage.stream(streams[0]).times if streams else np.array([[0, duration]], np.float64)
    edges = np.linspace(times[:, 0], times[:, 1], cut.clips + 1 if cut else 2, axis=1)  # (T, K + 1)
    clips = {
        name: LazyRows(partial(_read_clips, footage.stores[name], footage.id, edges), range(len(times)))
        for name in streams
    }
    labels = {
        # Without a detector, one blank label in each segment takes up the clip features.
        role: _best_labels(footage.stream(role), times, count)
        if role in footage.stores
        else np.tile([0] + [-1] * (count - 1), (len(times), 1))
        for role, count in (cut.slots if cut else {}).items()
        if role in inputs
    }
    return SegmentedVideo(times, clips, labels)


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


def _labels(labels: Sequence[NDArray[np.intp]], vectors: NDArray[np.float32]) -> Labels:
    numbers = padded([own + 1 for own in labels]).numpy()  # zero on padding, and where there is no label
    classes = np.flatnonzero(np.bincount(np.concatenate(labels).clip(min=0).ravel()))
    rows = classes.searchsorted(numbers - 1)
    return Labels(*map(torch.from_numpy, (vectors[classes], classes, rows, numbers > 0)))


def _word_nodes(parses: Sequence[Parse], table: TextTable) -> tuple[Nodes, Nodes, Nodes]:
    """The vectors of the words, of the predicates and of their arguments."""
    words, _ = _phrase_sums([[[(word,) for word in parse.words]] for parse in parses], table)
    # The mean word stands in for a missing verb.
    predicates, sizes = _phrase_sums([[[f.predicate or p.words] for f in p.frames] for p in parses], table)
    is_mean = padded([np.array([[not frame.predicate] for frame in parse.frames]) for parse in parses])
    means = predicates.states / torch.where(is_mean, sizes, 1).clamp(min=1)[..., None]
    arguments, _ = _phrase_sums([[frame.arguments for frame in parse.frames] for parse in parses], table)
    return words.flat(), Nodes(means, predicates.mask), arguments


def _phrase_sums(queries: Sequence[Sequence[Sequence[Phrase]]], table: TextTable) -> tuple[Nodes, Tensor]:
    """The (B, G, S, E) sums of the words of each query's groups of phrases, and the (B, G, S) counts."""
    shape = len(queries), max(map(len, queries)), max(1, *(len(group) for own in queries for group in own))
    sizes, mask, rows = np.zeros(shape, np.int64), np.zeros(shape, bool), []
    for number, groups in enumerate(queries):
        for group, phrases in enumerate(groups):
            sizes[number, group, : len(phrases)] = list(map(len, phrases))
            mask[number, group, : len(phrases)] = True
            rows += [table.rows[word] for phrase in phrases for word in phrase]
    starts, vectors = torch.from_numpy(sizes.cumsum() - sizes.ravel()), torch.from_numpy(table.vectors)
    sums = functional.embedding_bag(torch.tensor(rows, dtype=torch.int64), vectors, starts, mode="sum")
    return Nodes(sums.unflatten(0, shape), torch.from_numpy(mask)), torch.from_numpy(sizes)
