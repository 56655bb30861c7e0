"""Sentences with their words out of order, to test whether a model reads more than a bag of words."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle

from momentgraph.language.records import Frame, Parse


def shuffled_sentence(sentence: str) -> str:
    words = sentence.split()
    return " ".join(words[position] for position in _order(len(words), sentence))


def with_shuffled(sentences: Iterable[str]) -> list[str]:
    """List every text that an evaluation needs a vector for."""
    return sorted({text for sentence in sentences for text in (sentence, shuffled_sentence(sentence))})


def shuffled_parse(parse: Parse, sentence: str) -> Parse:
    """Shuffle a parse's words. Its frames keep their shape, and each place takes the word put there."""
    order = _order(len(parse.words), sentence)
    arrivals = defaultdict(list)
    for word, position in zip(parse.words, order, strict=True):
        arrivals[word].append(parse.words[position])
    # Frames hold words and not positions, so a repeated word takes its replacements in turn.
    turns = {word: cycle(arrived) for word, arrived in arrivals.items()}

    def moved(phrase: Sequence[str]) -> tuple[str, ...]:
        return tuple(next(turns[word]) if word in turns else word for word in phrase)

    def reordered(items: Sequence[str]) -> tuple[str, ...]:
        return tuple(items[position] for position in order) if items else ()

    frames = tuple(Frame(moved(f.predicate), tuple(map(moved, f.arguments))) for f in parse.frames)
    return Parse(reordered(parse.words), frames, reordered(parse.lemmas), reordered(parse.tags))


def _order(count: int, sentence: str) -> list[int]:
    """Choose a permutation by the sentence alone, the same in every Python, and never the identity."""
    order = sorted(range(count), key=lambda place: hashlib.sha256(f"{place} {sentence}".encode()).digest())
    return order[::-1] if order == sorted(order) else order
