"""What may be asked of a video."""

from collections.abc import Iterable

from momentgraph.utils import limits
from momentgraph.utils.errors import InputError


def checked_sentences(given: str | Iterable[str]) -> list[str]:
    return _texts(given, "sentence", limits.QUESTIONS, limits.SENTENCE)


def checked_classes(given: str | Iterable[str]) -> list[str]:
    return _texts(given, "class", limits.CLASSES, limits.NAME)


def _texts(given: str | Iterable[str], kind: str, count: limits.Limit, length: limits.Limit) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given)
    if not texts:
        raise InputError(f"give at least one {kind}")
    count.check(len(texts), "the question")
    for number, text in enumerate(texts, start=1):
        length.check(len(text), f"{kind} {number}, {text[:40]!r}...,")
        if not any(map(str.isalnum, text)):
            raise InputError(f"the {kind} {text!r} holds no word")
    return texts
