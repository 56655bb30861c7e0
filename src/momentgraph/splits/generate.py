"""Make compositional splits from annotations alone.

1. Remove repeated rows and the queries that need no sentence (`balance`).
2. Search for the videos to test on (`search`).
3. Give each of their queries the split whose claim holds, if any does (`claims`).
4. Drop test queries to cap common items and to even out where moments lie (`balance`).
5. Hold out validation videos that no test query depends on (`groups`).
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query
from momentgraph.language.records import KINDS, Parse
from momentgraph.splits.balance import balance, cap_items, item_cap, position_strata, without_easy
from momentgraph.splits.claims import Claim, Fact, claims_of, facts_of, unseen_items
from momentgraph.splits.groups import hold_out, unit_names
from momentgraph.splits.records import (
    COMPOSITIONAL_TESTS,
    NOVEL_COMPOSITION,
    NOVEL_WORD,
    TRAIN,
    VALIDATION,
    Novelty,
    Splits,
)
from momentgraph.splits.search import Candidate, SearchState, anneal
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console

COMMON_VERB_QUERIES = 100
WHOLE_SPLIT = ((),) * 3  # a stratum of every query, counted thrice so that size outweighs the mix
NEAR_ENOUGH = 0.9  # of a requested size
LEAST_QUERIES = 20  # in a split, unless it was asked for fewer than twice as many

HEADROOM = {NOVEL_COMPOSITION: 1.07, NOVEL_WORD: 1.1}  # for the queries that trimming will drop
KIND_SHARE = 0.1  # of the novel compositions, aimed at for each of the five kinds
# The search aims below the cap: splits end up smaller than asked, and many small items represent the
# corpus better than a few large ones. Words are too scarce to aim as low as pairs.
SHARE_OF_CAP = {NOVEL_COMPOSITION: 0.45, NOVEL_WORD: 0.8}


@dataclass(frozen=True, eq=False)
class ParsedQuery:
    """A query with its unit of videos, and all that the search needs to know of its sentence."""

    number: int
    unit: int
    strata: tuple[Hashable, ...]  # the groups whose shares should be the same in every split
    query: Query
    parse: Parse
    facts: tuple[Fact, ...]
    claims: tuple[Claim, ...]


def generate(dataset: Dataset, settings: SplitSettings, parses: Mapping[str, Parse]) -> Splits:
    """Make splits that depend on the seed and on what the rows say, never on their order."""
    by_content = {(query.video, query.spans, query.sentence): query for query in dataset.queries}
    distinct = [by_content[content] for content in sorted(by_content)]
    queries = without_easy(dataset, distinct, settings.easy_iou) if settings.easy_iou else distinct
    if not queries:
        raise InputError("the corpus is too small: no query is left without the bad and the easy ones")
    random.Random(settings.seed).shuffle(queries)
    hits, cells = position_strata(dataset, queries)
    verbs = _common_verbs([parses[query.sentence] for query in queries])
    rows = _rows(dataset, queries, cells, verbs, parses)
    sizes = settings.shares.sizes(len(rows))

    training = _choose_training(rows, sizes, settings.max_item_share, settings.seed)
    train_rows = [row for row in rows if training[row.unit]]
    shown = {fact for row in train_rows for fact in row.facts}
    claims = {row: [c for c in row.claims if c.holds(shown)] for row in rows if not training[row.unit]}
    tests = {}
    for split in COMPOSITIONAL_TESTS:
        eligible = (row for row, own in claims.items() if any(claim.split == split for claim in own))
        items = {row.number: unseen_items(row.parse, split, shown) for row in eligible}
        capped = cap_items(list(items), items, settings.max_item_share)
        balanced = balance(capped, hits, verbs, max(1, round(sizes[split])))
        # A smaller split has a lower cap.
        tests[split] = [rows[number] for number in cap_items(balanced, items, settings.max_item_share)]
    kept = {row.query.id: claims[row] for own in tests.values() for row in own}

    needs = {fact for own in kept.values() for claim in own for fact in claim.seen}
    required = {row.query: needs.intersection(row.facts) for row in train_rows}
    train, validation = hold_out(dataset, required, settings.validation_share, settings.seed)
    members = {TRAIN: train, VALIDATION: validation} | {s: [row.query for row in tests[s]] for s in tests}
    _check_sizes(members, sizes, settings)

    novelties = {name: tuple(dict.fromkeys(c.novelty for c in kept[name] if c.novelty)) for name in kept}
    unclear = sum(not own for own in claims.values())
    return Splits(
        source=f"regenerated, seed {settings.seed}",
        members={split: tuple(sorted(query.id for query in own)) for split, own in members.items()},
        novelties={name: found for name, found in sorted(novelties.items()) if found},
        removed={
            "repeated": len(dataset.queries) - len(distinct),
            "answered without the sentence": len(distinct) - len(queries),
            "neither clearly trivial nor clearly novel": unclear,
            "dropped for size, spread or balance": len(claims) - unclear - len(kept),
        },
    )


def _common_verbs(parses: Sequence[Parse]) -> NDArray[np.bool_]:
    """Mark which sentence holds which of the common verbs: (N, V)."""
    verbs = [parse.verbs for parse in parses]
    common = [verb for verb, uses in Counter(chain(*verbs)).items() if uses >= COMMON_VERB_QUERIES]
    return np.array([[verb in own for verb in common] for own in verbs], dtype=bool)


def _rows(
    dataset: Dataset,
    queries: Sequence[Query],
    cells: Sequence[int],
    verbs: NDArray[np.bool_],
    parses: Mapping[str, Parse],
) -> list[ParsedQuery]:
    names, units, rows = unit_names(dataset), dict[str, int](), list[ParsedQuery]()
    for query, cell, has_verb in zip(queries, cells, verbs, strict=True):
        unit, parse = units.setdefault(names[query.video], len(units)), parses[query.sentence]
        strata = (*WHOLE_SPLIT, ("cell", cell), *(("verb", int(verb)) for verb in has_verb.nonzero()[0]))
        rows.append(
            ParsedQuery(len(rows), unit, strata, query, parse, facts_of(parse), tuple(claims_of(parse)))
        )
    return rows


def _check_sizes(
    members: Mapping[str, Sequence[Query]], sizes: Mapping[str, float], settings: SplitSettings
) -> None:
    wanted = {**sizes, VALIDATION: sizes[TRAIN] * settings.validation_share}
    wanted[TRAIN] -= wanted[VALIDATION]
    short = [split for split in members if len(members[split]) < NEAR_ENOUGH * wanted[split]]
    counts = ", ".join(f"{s} has {len(members[s]):,} of {math.ceil(wanted[s]):,} queries" for s in short)
    if any(len(members[split]) < min(LEAST_QUERIES, wanted[split] / 2) for split in short):
        raise InputError(
            f"the corpus is too small or too uniform for compositional splits: {counts}. A novel query needs "
            "a pair or word that leaves training with all its videos while its other words stay, and one "
            f"such item may fill {settings.max_item_share:.0%} of a split. Add annotations, ask for other "
            "shares, or raise max_item_share"
        )
    if short:
        console.print(f"The corpus does not allow the requested sizes: {counts}.")


def _choose_training(
    rows: Sequence[ParsedQuery], sizes: Mapping[str, float], max_item_share: float, seed: int
) -> list[bool]:
    """Decide for each unit of videos whether it stays on the training side."""
    # A unit also shows its own number, which tells a candidate the side that its query is on.
    units: list[list[Hashable]] = [[unit] for unit in range(1 + max(row.unit for row in rows))]
    for row in rows:
        units[row.unit] += row.facts
    caps = {split: item_cap(sizes[split] * share, max_item_share) for split, share in SHARE_OF_CAP.items()}
    targets = {split: size * HEADROOM.get(split, 1) for split, size in sizes.items()}
    state = SearchState(units, _candidates(rows, caps), _quotas(rows, targets))
    anneal(state, _bundles(rows, caps), seed)
    return state.training


def _quotas(rows: Sequence[ParsedQuery], sizes: Mapping[str, float]) -> dict[Hashable, float]:
    """Spread each split's size over the strata as the corpus is."""
    strata = Counter(stratum for row in rows for stratum in row.strata)
    quotas: dict[Hashable, float] = {
        (split, stratum): size * count / len(rows)
        for split, size in sizes.items()
        for stratum, count in strata.items()
    }
    return quotas | dict.fromkeys(KINDS.values(), sizes[NOVEL_COMPOSITION] * KIND_SHARE)


def _candidates(rows: Sequence[ParsedQuery], caps: Mapping[str, int]) -> Iterator[Candidate]:
    uses = Counter[Novelty]()
    for row in rows:
        quotas = {
            split: tuple((split, stratum) for stratum in row.strata)
            for split in (TRAIN, *COMPOSITIONAL_TESTS)
        }
        yield Candidate(row.number, quotas[TRAIN], [row.unit], [])
        for claim in row.claims:
            if claim.novelty:
                uses[claim.novelty] += 1
                if uses[claim.novelty] > caps[claim.split]:
                    continue
            unseen = [row.unit, *claim.unseen]
            yield Candidate(row.number, quotas[claim.split], claim.seen, unseen)
            if claim.novelty and claim.split == NOVEL_COMPOSITION:
                yield Candidate(row.number, (claim.novelty.kind,), claim.seen, unseen)


def _bundles(rows: Sequence[ParsedQuery], caps: Mapping[str, int]) -> list[list[int]]:
    """List the units that must leave training together, for each pair or word that could be held out."""
    showing = defaultdict(list)
    for row in rows:
        for fact in dict.fromkeys(row.facts):
            showing[fact].append(row)
    bundles = []
    for split, facts in dict.fromkeys((c.split, c.unseen) for row in rows for c in row.claims if c.novelty):
        if all(len(showing[fact]) <= caps[split] for fact in facts):
            bundles.append(sorted({row.unit for fact in facts for row in showing[fact]}))
    return [bundle for bundle in bundles if len(bundle) > 1]
