"""The result of the split stage."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

TRAIN, VALIDATION = "train", "val"
GIVEN_VALIDATION = "given_val"  # the annotations' `val`, where it is reported as a test split
TRIVIAL, NOVEL_COMPOSITION, NOVEL_WORD = "test_trivial", "novel_composition", "novel_word"
COMPOSITIONAL_TESTS = (TRIVIAL, NOVEL_COMPOSITION, NOVEL_WORD)


class Novelty(NamedTuple):
    """A pair or word that training never shows: ("verb-noun", ("pull", "horse")) or ("NOUN", ("soup",))."""

    kind: str
    lemmas: tuple[str, ...]


@dataclass(frozen=True)
class Splits:
    """Query ids (grounding) or video ids (events) by split. All but `train` and `val` are test splits."""

    source: str  # how they were made, as tables state it
    members: dict[str, tuple[str, ...]]
    novelties: dict[str, tuple[Novelty, ...]] = field(default_factory=dict)  # by query, if regenerated
    removed: dict[str, int] = field(default_factory=dict)  # queries in no split, by reason

    @property
    def tests(self) -> list[str]:
        return [name for name in self.members if name not in (TRAIN, VALIDATION)]


def in_order(names: Collection[str]) -> list[str]:
    """Sort split names as tables list them: train, val, the compositional tests, then any others."""
    usual = (TRAIN, VALIDATION, *COMPOSITIONAL_TESTS)
    return [name for name in usual if name in names] + sorted(set(names).difference(usual))
