"""A query as the grounding models see it: its video, its parse and the vectors of its words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Span
from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.features.stream import TextTable
from momentgraph.language.records import Parse
from momentgraph.tasks.base import Footage

SPANS_KEPT = 10  # in an answer


def label_words(label: str) -> list[str]:
    return re.findall(r"\w+", label.lower())


def needed_words(parses: Iterable[Parse], labels: Iterable[str]) -> list[str]:
    """Every word that a `Lexicon` will be asked for."""
    words = {word for label in labels for word in label_words(label)}
    for parse in parses:
        phrases = [phrase for frame in parse.frames for phrase in (frame.predicate, *frame.arguments)]
        words.update(parse.words, *phrases)
    return sorted(words)


class Lexicon:
    """Frozen word vectors. A phrase or a detector's label is the sum of its words'."""

    def __init__(self, words: TextTable, vocabularies: Mapping[str, Sequence[str]]) -> None:
        self.words, self.vocabularies = words, vocabularies
        self.labels = dict.fromkeys(LABEL_ROLES, self.phrase([])[None]) | {
            role: np.stack([self.phrase(label_words(label) if words.texts else []) for label in vocabulary])
            for role, vocabulary in vocabularies.items()
        }

    def phrase(self, words: Sequence[str]) -> NDArray[np.float32]:
        return self.words[words].sum(axis=0)


@dataclass(frozen=True)
class QueryExample:
    footage: Footage
    parse: Parse
    lexicon: Lexicon
    sentence: NDArray[np.float32] | None = None  # (D,), in the visual stream's space
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class QueryBuilder:
    """Makes examples, for the stages and for new videos alike."""

    parses: Mapping[str, Parse]
    lexicon: Lexicon
    sentences: TextTable  # empty where the visual stream has no text side

    def __call__(self, footage: Footage, sentence: str, spans: tuple[Span, ...] = ()) -> QueryExample:
        return QueryExample(footage, self.parses[sentence], self.lexicon, self.vector(sentence), spans)

    def vector(self, sentence: str) -> NDArray[np.float32] | None:
        return self.sentences[[sentence]][0] if self.sentences.texts else None


def prior_inputs(queries: Sequence[QueryExample]) -> tuple[list[str | None], list[NDArray], list[float]]:
    """What the blind baselines are fitted to: each query's verb, true spans and video's duration."""
    verbs, spans = (
        [query.parse.content_verb for query in queries],
        [np.array(query.spans) for query in queries],
    )
    return verbs, spans, [query.footage.duration_seconds for query in queries]
