"""Finding the spans that sentences describe in a new video."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.settings import ModelSource
from momentgraph.features.stream import TextTable, padded
from momentgraph.features.text import TextEncoder
from momentgraph.inference.answers import Answer, ScoredSpan
from momentgraph.inference.languages import check_readable
from momentgraph.inference.loading import LoadedModel
from momentgraph.inference.scores import GENERIC_SENTENCES, NONSENSE, SentenceBank
from momentgraph.inference.video import VideoReader
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.language.vectors import word_vectors
from momentgraph.models.common.windows import search
from momentgraph.models.grounding import GroundingModel
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.examples import SPANS_KEPT, Lexicon, QueryBuilder, QueryExample, needed_words
from momentgraph.tasks.grounding.windows import Window, cut_windows
from momentgraph.utils.devices import one_numpy_thread

VAGUE_SENTENCES = (
    "a video",
    "a person is talking",
    "a man is doing something",
    "a woman is doing something",
    "people are doing something",
    "someone is showing something",
    "a scene from a video",
    "something is happening",
)


class Locator:
    """A grounding model with its encoders. Threads hold `asking` to use it, and `encoding` to encode."""

    def __init__(self, loaded: LoadedModel) -> None:
        assert isinstance(loaded.model, GroundingModel)
        self.loaded, self.model, self.read = (
            loaded,
            loaded.model,
            VideoReader(loaded.extractors, loaded.roles),
        )
        self._windows: tuple[Footage, list[Window]] | None = None
        self.asking, self.encoding = threading.RLock(), threading.Lock()
        self._words: dict[str, NDArray[np.float32]] = {}

    def __call__(
        self, video: Path, sentences: Sequence[str], top: int, threshold: float | None
    ) -> list[Answer]:
        footage, answers = self.read(video), list[Answer]()
        if is_long := self._is_long(footage):
            self._cut(footage, video)
        with one_numpy_thread():
            build = self._builder(sentences, [footage], self.read.vocabularies)
            for sentence in sentences:
                query = build(footage, sentence)
                ranked, presence = self._rank(query, top, is_long)
                spans = [
                    ScoredSpan(start=start, end=end, score=score) for start, end, score in ranked.tolist()
                ]
                vague = None if query.sentence is None else self._vague
                if threshold == 0 or (
                    spans and self.model.is_found(query, ranked[0], presence, vague, threshold)
                ):
                    answers.append({"query": sentence, "spans": spans})
                else:
                    answers.append({"query": sentence, "spans": [], "closest": spans})
        return answers

    def rank_all(
        self, queries: Sequence[tuple[Footage, str]], vocabularies: Mapping[str, Sequence[str]]
    ) -> list[NDArray]:
        """Rank the spans of many (video, sentence) pairs, in batches as the `evaluate` stage does."""
        with one_numpy_thread():
            videos, sentences = zip(*queries, strict=True)
            build = self._builder(sorted(set(sentences)), videos, vocabularies)
            examples = [build(footage, sentence) for footage, sentence in queries]
            batched = iter(self.model.predict([own for own in examples if not self._is_long(own.footage)]))
            answers = []
            for example in examples:
                if is_long := self._is_long(example.footage):
                    self._cut(example.footage, Path(example.footage.id))
                answers.append(self._rank(example, SPANS_KEPT, is_long)[0] if is_long else next(batched))
        return answers

    def _is_long(self, footage: Footage) -> bool:
        return bool(footage.stores) and footage.duration_seconds > self.loaded.whole_seconds

    def _cut(self, footage: Footage, video: Path) -> None:
        if not (self._windows and self._windows[0] is footage):
            self.loaded.announce_length(video)
            self._windows = footage, cut_windows(footage, self.loaded.window_seconds)

    def check(self, sentences: Sequence[str], *, is_compared: bool) -> None:
        """Refuse what the text encoder cannot read, if the model or the sentence bank will rely on it."""
        if self.encode_text and (is_compared or "sentence" in self.model.settings.inputs):
            check_readable(sentences, self.encode_text, by_script=bool(self.model.learnt_parameters()))

    def _rank(self, query: QueryExample, top: int, is_long: bool) -> tuple[NDArray, float | None]:
        """The best spans, and the chance that the query is present, if the model can tell."""
        if not (is_long and self._windows):
            (spans,), presence = self.model.predict_with_presence([query])
            return spans[:top], None if presence is None else float(presence[0])
        if self.model.settings.any_length:
            return self.model.search(query, self._vague, top), None
        return search(self.model, query, self._windows[1], self._vague, top)

    def _builder(
        self, sentences: Sequence[str], videos: Sequence[Footage], vocabularies: Mapping[str, Sequence[str]]
    ) -> QueryBuilder:
        """Do for these sentences what the parse, embed and words stages do."""
        inputs, window = self.model.settings.inputs, float(self.model.window_seconds)
        is_long = any(self._is_long(own) or own.duration_seconds > window for own in videos)
        if "sentence" in inputs and "words" not in inputs:
            parses = [Parse((), ())] * len(sentences)  # loading the parser would take seconds
        else:
            parses = parse_sentences(sentences, self.loaded.language.get("parser") or ParserSettings())
        words = vectors = TextTable.empty()
        if "words" in inputs:
            needed = needed_words(parses, (label for labels in vocabularies.values() for label in labels))
            if new := [word for word in needed if word not in self._words]:
                self._words.update(zip(new, self._look_up(new), strict=True))
            words = TextTable(needed, np.stack([self._words[word] for word in needed]))
        # In a long video, a sentence's vector also serves to rank the windows' answers.
        if ("sentence" in inputs or is_long) and self.encode_text:
            vectors = TextTable(sentences, self._embed(sentences))
        return QueryBuilder(dict(zip(sentences, parses, strict=True)), Lexicon(words, vocabularies), vectors)

    def _embed(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        assert self.encode_text
        vectors = self.encode_text(sentences)
        return padded(vectors, self.model.widths["visual"]) if "visual" in self.loaded.imported else vectors

    @cached_property
    def encode_text(self) -> TextEncoder | None:
        visual = self.loaded.streams.get("visual")
        return TextEncoder(visual.text_encoder) if visual and visual.text_encoder else None

    @cached_property
    def bank(self) -> SentenceBank:
        assert self.encode_text
        return SentenceBank(self.encode_text(GENERIC_SENTENCES), self.encode_text(NONSENSE))

    @cached_property
    def _vague(self) -> NDArray[np.float32] | None:
        return self._embed(VAGUE_SENTENCES) if self.encode_text else None

    @cached_property
    def _look_up(self) -> Callable[[Sequence[str]], NDArray[np.float32]]:
        source = self.loaded.language["words"]
        return (
            TextEncoder(source) if isinstance(source, ModelSource) else partial(word_vectors, settings=source)
        )
