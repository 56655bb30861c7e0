"""Sentences to spans."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.settings import ModelSource
from momentgraph.features.stream import TextTable
from momentgraph.features.text import TextEncoder
from momentgraph.inference.answers import Answer, Span
from momentgraph.inference.loading import Setup
from momentgraph.inference.video import Watched, Watcher
from momentgraph.inference.windows import VAGUE_SENTENCES, Window, cut_windows, mean_frames, search
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.language.vectors import word_vectors
from momentgraph.models.baselines.grounding import Similarity
from momentgraph.models.common.grounding_model import GroundingModel
from momentgraph.tasks.grounding.examples import Footage, Lexicon, QueryExample, needed_words
from momentgraph.utils.devices import one_numpy_thread


class QueryReader:
    def __init__(self, setup: Setup, vocabularies: Mapping[str, Sequence[str]]) -> None:
        self.setup, self.vocabularies = setup, vocabularies
        self._known: dict[str, NDArray[np.float32]] = {}

    def __call__(self, sentences: Sequence[str], footage: Footage, *, is_long: bool) -> list[QueryExample]:
        """In a long video, a sentence's vector also serves to rank the windows' answers."""
        inputs = self.setup.settings.inputs
        if "sentence" in inputs and "words" not in inputs:
            parses = [Parse((), ())] * len(sentences)  # loading the parser would take seconds
        else:
            parses = parse_sentences(sentences, self.setup.parser or ParserSettings())
        encode = self._sentence_encoder if "sentence" in inputs or is_long else None
        vectors, lexicon = encode(sentences) if encode else [None] * len(sentences), self._lexicon(parses)
        return [
            QueryExample(footage, parse, lexicon, own) for parse, own in zip(parses, vectors, strict=True)
        ]

    def _lexicon(self, parses: Sequence[Parse]) -> Lexicon:
        if not self._look_up:
            return Lexicon(TextTable.empty(), {})
        words = needed_words(parses, (label for labels in self.vocabularies.values() for label in labels))
        if new := [word for word in words if word not in self._known]:
            self._known.update(zip(new, self._look_up(new), strict=True))
        return Lexicon(TextTable(words, np.stack([self._known[word] for word in words])), self.vocabularies)

    @cached_property
    def vague(self) -> NDArray[np.float32] | None:
        return self._sentence_encoder(VAGUE_SENTENCES) if self._sentence_encoder else None

    @cached_property
    def _sentence_encoder(self) -> TextEncoder | None:
        encoder = self.setup.extractors["visual"].text_encoder
        return TextEncoder(encoder) if encoder else None

    @cached_property
    def _look_up(self) -> Callable[[Sequence[str]], NDArray[np.float32]] | None:
        source = self.setup.word_vectors
        if isinstance(source, ModelSource):
            return TextEncoder(source)
        return partial(word_vectors, settings=source) if source else None


# Below these a sentence is not found. Both are low, as a wrong "not found" hides the right answer.
LEAST_PRESENCE = 0.1
LEAST_LIKENESS = 0.9  # the best span's similarity to the sentence, as a share of that to vague sentences


class Locator:
    def __init__(self, setup: Setup) -> None:
        assert isinstance(setup.model, GroundingModel)
        self.setup, self.model, self.watch = setup, setup.model, Watcher(setup.extractors)
        self.read = QueryReader(setup, self.watch.vocabularies)
        self._watched: Watched | None = None

    def __call__(
        self, video: Path, sentences: Sequence[str], top: int, threshold: float | None
    ) -> list[Answer]:
        if (watched := self.watch(video)) is not self._watched:
            self._footage, self._windows = self._cut(video, watched)
            self._watched = watched
        with one_numpy_thread():
            return self._answer(sentences, top, threshold)

    def _answer(self, sentences: Sequence[str], top: int, threshold: float | None) -> list[Answer]:
        answers: list[Answer] = []
        queries = self.read(sentences, self._footage, is_long=bool(self._windows))
        vague = self.read.vague if self._windows else None
        for sentence, query in zip(sentences, queries, strict=True):
            ranked, presence = search(self.model, query, self._windows, vague, top)
            spans = [Span(start=start, end=end, score=score) for start, end, score in ranked.tolist()]
            if threshold == 0 or self._is_found(query, ranked, presence, threshold):
                answers.append({"query": sentence, "spans": spans})
            else:
                answers.append({"query": sentence, "spans": [], "closest": spans})
        return answers

    def _cut(self, video: Path, watched: Watched) -> tuple[Footage, list[Window]]:
        """The whole video, and its windows if it needs them. A blind model never does."""
        stores = {str(role): {watched.content: stream} for role, stream in watched.streams.items()}
        footage = Footage(watched.content, watched.duration_seconds, stores)
        if not stores or footage.duration_seconds <= self.setup.whole_seconds:
            return footage, []
        if not isinstance(self.model, Similarity):
            self.setup.announce_length(video)
        return footage, cut_windows(footage, self.setup.window_seconds)

    def _is_found(
        self, query: QueryExample, ranked: NDArray, presence: float | None, threshold: float | None
    ) -> bool:
        if isinstance(self.model, Similarity) and query.sentence is not None and self.read.vague is not None:
            (frame,) = mean_frames(ranked[:1], query.footage.stream("visual"))
            bar = (threshold or LEAST_LIKENESS) * (self.read.vague @ frame).mean()
            return bool(query.sentence @ frame >= bar)
        return presence is None or presence >= (threshold or LEAST_PRESENCE)
