"""What every parser produces."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["verb-noun", "adjective-noun", "noun-noun", "verb-adverb", "preposition-noun"]


class Composition(NamedTuple):
    """Two lemmas that a dependency joins, in the order that `kind` names them."""

    kind: Kind
    first: str
    second: str


@dataclass(frozen=True)
class Frame:
    """A predicate and its arguments, each as lower-cased words.

    A sentence without a verb gets one frame whose predicate is empty.
    """

    predicate: tuple[str, ...]
    arguments: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Parse:
    """One sentence. `words` are lower-cased and hold no punctuation; there is at least one frame."""

    words: tuple[str, ...]
    frames: tuple[Frame, ...]
    lemmas: tuple[str, ...] = ()  # one for each word
    tags: tuple[str, ...] = ()  # one universal part of speech for each word
    compositions: tuple[Composition, ...] = ()
