"""A query as the grounding models see it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Span
from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import Parse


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
        self.words = words
        self.labels = dict.fromkeys(LABEL_ROLES, self.phrase([])[None]) | {
            role: np.stack([self.phrase(label_words(label)) for label in vocabulary])
            for role, vocabulary in vocabularies.items()
        }

    def phrase(self, words: Sequence[str]) -> NDArray[np.float32]:
        return self.words[words].sum(axis=0)


@dataclass(frozen=True, eq=False)
class Footage:
    """One video. Its streams are read when asked for, so a data set need not fit in memory."""

    id: str
    duration_seconds: float
    stores: Mapping[str, Mapping[str, Stream]]  # by role

    def stream(self, role: str) -> Stream:
        return self.stores[role][self.id]


@dataclass(frozen=True)
class QueryExample:
    footage: Footage
    parse: Parse
    lexicon: Lexicon
    sentence: NDArray[np.float32] | None = None  # (D,), in the visual stream's space
    spans: tuple[Span, ...] = ()
