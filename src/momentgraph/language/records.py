"""What every parser produces."""

from dataclasses import dataclass
from typing import NamedTuple

# The paper's five types of composition, by the dependency that makes one.
KINDS = {
    "dobj": "verb-noun",
    "amod": "adjective-noun",
    "compound": "noun-noun",
    "advmod": "verb-adverb",
    "prt": "verb-adverb",
    "pobj": "preposition-noun",
}

LIGHT_VERBS = {"be", "begin", "continue", "do", "have", "keep", "proceed", "see", "show", "start"}


class Pair(NamedTuple):
    """Two lemmas that a dependency joins, in the order that their kind names them.

    Besides the relations in `KINDS` there are `prep` ("put on") and `nsubjpass` ("the door is opened").
    """

    relation: str
    first: str
    second: str
    tags: str  # both parts of speech, as in "VERB NOUN"
    clear: bool = False  # one of `KINDS`, with no sign of a parser's mistake


class SrlInput(NamedTuple):
    """A sentence and the position of one predicate. A role labeller gives each token a BIO tag for it."""

    tokens: tuple[str, ...]
    predicate: int


@dataclass(frozen=True)
class Frame:
    """A predicate and its arguments, each as lower-cased words.

    A sentence or clause without a verb gets one frame whose predicate is empty.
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
    content: tuple[int, ...] = ()  # positions of the nouns, verbs, adjectives and adverbs in the dictionary
    pairs: tuple[Pair, ...] = ()

    @property
    def verbs(self) -> tuple[str, ...]:
        """The distinct lemmas of the verbs, without helpers and the copula."""
        words = zip(self.lemmas, self.tags, strict=True)
        return tuple(dict.fromkeys(lemma for lemma, tag in words if tag == "VERB"))

    @property
    def content_verb(self) -> str | None:
        """The first verb that names an action: "dance" in "a man is seen starting to dance"."""
        return next((verb for verb in self.verbs if verb not in LIGHT_VERBS), None)
