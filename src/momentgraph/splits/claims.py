"""What training must show, and must not, for a query to belong to each test split.

A training sentence shows facts. A claim holds if its `seen` facts are all shown and its `unseen` facts are
not. "Seen" is read narrowly and "unseen" broadly, so a claim survives another reading of the same trees.
A query whose claims all fail is neither clearly trivial nor clearly novel.
"""

from collections.abc import Iterator, Set
from itertools import pairwise
from typing import NamedTuple

from momentgraph.language.records import KINDS, Pair, Parse
from momentgraph.splits.records import NOVEL_COMPOSITION, NOVEL_WORD, TRIVIAL, Novelty

Fact = tuple[str, ...]


class Claim(NamedTuple):
    split: str
    seen: tuple[Fact, ...]
    unseen: tuple[Fact, ...] = ()
    novelty: Novelty | None = None

    def holds(self, shown: Set[Fact]) -> bool:
        return shown.isdisjoint(self.unseen) and all(fact in shown for fact in self.seen)


def facts_of(parse: Parse) -> tuple[Fact, ...]:
    """List everything that training on this sentence shows."""
    # Neighbours count as linked, in case the parser missed a pair: "closing cabinets" read as one noun.
    core = [lemma for lemma, tag in zip(parse.lemmas, parse.tags, strict=True) if tag not in ("DET", "PRON")]
    return (
        *map(_spelling, parse.words + parse.lemmas),
        *_words(parse),
        *_pairs(parse),
        *(_link(pair.first, pair.second) for pair in parse.pairs),
        *(_link(*neighbours) for neighbours in pairwise(core)),
        *(fact for pair in parse.pairs if pair.clear for fact in _row_and_column(pair)),
    )


def claims_of(parse: Parse) -> Iterator[Claim]:
    """Yield every way for this sentence to enter a test split. Claims on two splits never hold together."""
    words = _words(parse)
    yield Claim(TRIVIAL, words + _pairs(parse))
    for pair in parse.pairs:
        if pair.clear:
            novelty = Novelty(KINDS[pair.relation], (pair.first, pair.second))
            yield Claim(NOVEL_COMPOSITION, words + _row_and_column(pair), (_link(*novelty.lemmas),), novelty)
    for position in parse.content:
        word, lemma = parse.words[position], parse.lemmas[position]
        yield Claim(
            NOVEL_WORD, (), (_spelling(word), _spelling(lemma)), Novelty(parse.tags[position], (lemma,))
        )


def unseen_items(parse: Parse, split: str, shown: Set[Fact]) -> set[Fact]:
    """Find each pair or word that any reading might credit with this query's place in a novel split."""
    if split == NOVEL_WORD:
        return {_spelling(lemma) for _, lemma, _ in set(_words(parse)) - shown}
    return {_link(first, second) for _, first, second, _ in set(_pairs(parse)) - shown}


def needs_of(parse: Parse, split: str) -> Set[Fact]:
    """Find the facts that a query of a given split may rest on, which validation must leave in training."""
    needs = {fact for claim in claims_of(parse) if claim.split == split for fact in claim.seen}
    return needs.union(_words(parse)) if split == NOVEL_COMPOSITION else needs


def _spelling(word: str) -> Fact:
    return "spelling", word


def _words(parse: Parse) -> tuple[Fact, ...]:
    return tuple(("word", lemma, tag) for lemma, tag in zip(parse.lemmas, parse.tags, strict=True))


def _pairs(parse: Parse) -> tuple[Fact, ...]:
    return tuple((pair.relation, pair.first, pair.second, pair.tags) for pair in parse.pairs)


def _link(one: str, other: str) -> Fact:
    """The fact that two lemmas occur together, in any relation and either order."""
    return ("link", one, other) if one < other else ("link", other, one)


def _row_and_column(pair: Pair) -> tuple[Fact, Fact]:
    """The facts that each lemma occurs in its role: a row and a column of the paper's table of pairs."""
    kind = KINDS[pair.relation]
    return ("row", kind, pair.first), ("column", kind, pair.second)
