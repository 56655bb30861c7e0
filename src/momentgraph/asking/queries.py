"""Sentences as a grounding model reads them, by the calls of the parse, embed and words stages."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from momentgraph.asking.setups import Setup
from momentgraph.extractors.settings import ModelSource
from momentgraph.features.text import TextEncoder
from momentgraph.features.text_table import TextTable
from momentgraph.grounding.examples import Footage, Lexicon, QueryExample, needed_words
from momentgraph.grounding.windows import VAGUE_SENTENCES
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.language.vectors import word_vectors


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
