"""Compositional splits from annotations alone.

1. Remove repeated rows and the queries that need no sentence (`positions`).
2. Search for the videos to test on (`plan`, `search`).
3. Give each of their queries the split whose claim holds, if any does (`claims`).
4. Drop test queries to cap common items and to even out where moments lie (`trim`).
5. Hold out validation videos that no test query depends on (`holdout`).
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query
from momentgraph.errors import InputError
from momentgraph.language.records import Parse
from momentgraph.splits.claims import Claim, Fact, claims_of, facts_of, unseen_items
from momentgraph.splits.holdout import hold_out
from momentgraph.splits.plan import Row, choose_training
from momentgraph.splits.positions import Moments, position_cells, rival_hits, video_durations, without_easy
from momentgraph.splits.records import COMPOSITIONAL_TESTS, TRAIN, VALIDATION, Novelty, Splits
from momentgraph.splits.settings import SplitSettings
from momentgraph.splits.trim import balance, cap_items
from momentgraph.splits.units import unit_names

COMMON_VERB_QUERIES = 100  # rarer verbs share one stratum
EVERY_QUERY = ()  # the stratum whose quota is the whole split
LEAST_SHARE_OF_REQUEST = 0.25


def generate(dataset: Dataset, settings: SplitSettings, parses: Mapping[str, Parse]) -> Splits:
    """Splits that depend on the seed and on what the rows say, never on their order."""
    distinct = _distinct(dataset.queries)
    queries = without_easy(dataset, distinct, settings.easy_iou) if settings.easy_iou else distinct
    if not queries:
        raise InputError("no query is left to split: every span is bad, or is answered without its sentence")
    random.Random(settings.seed).shuffle(queries)
    moments = Moments.of(queries, video_durations(dataset))
    hits = rival_hits(moments)
    rows = _rows(dataset, queries, position_cells(moments, hits[:, 0]), parses)
    sizes = settings.shares.sizes(len(rows))

    training = choose_training(rows, sizes, settings.max_item_share, settings.seed)
    shown = {fact for row in rows if training[row.unit] for fact in row.facts}
    candidates = [row for row in rows if not training[row.unit]]
    claims = {row.number: [claim for claim in row.claims if claim.holds(shown)] for row in candidates}
    tests = {}
    for split in COMPOSITIONAL_TESTS:
        claimants = [row for row in candidates if any(claim.split == split for claim in claims[row.number])]
        tests[split] = _trimmed(claimants, split, shown, hits, sizes[split], settings.max_item_share)
    kept = {queries[number].id: claims[number] for numbers in tests.values() for number in numbers}

    needs = {fact for own in kept.values() for claim in own for fact in claim.seen}
    lessons = {queries[row.number]: needs.intersection(row.facts) for row in rows if training[row.unit]}
    train, validation = hold_out(dataset, lessons, settings.validation_share, settings.seed)
    members = {TRAIN: train, VALIDATION: validation} | {s: [queries[n] for n in tests[s]] for s in tests}
    _require_enough(members, sizes, settings)

    unclear = sum(not own for own in claims.values())
    return Splits(
        source=f"regenerated, seed {settings.seed}",
        members={split: tuple(sorted(query.id for query in own)) for split, own in members.items()},
        novelties={name: found for name in sorted(kept) if (found := _novelties(kept[name]))},
        removed={
            "repeated": len(dataset.queries) - len(distinct),
            "answered without the sentence": len(distinct) - len(queries),
            "neither clearly trivial nor clearly novel": unclear,
            "dropped for size, spread or balance": len(candidates) - unclear - len(kept),
        },
    )


def _distinct(queries: Sequence[Query]) -> list[Query]:
    by_content = {(query.video, query.spans, query.sentence): query for query in queries}
    return [by_content[content] for content in sorted(by_content)]


def _rows(
    dataset: Dataset, queries: Sequence[Query], cells: Sequence[int], parses: Mapping[str, Parse]
) -> list[Row]:
    names, units, rows = unit_names(dataset), dict[str, int](), list[Row]()
    verbs = Counter(parses[query.sentence].verb for query in queries)
    for query, cell in zip(queries, cells, strict=True):
        unit, parse = units.setdefault(names[query.video], len(units)), parses[query.sentence]
        verb = parse.verb if verbs[parse.verb] >= COMMON_VERB_QUERIES else None
        rows.append(
            Row(len(rows), unit, (cell, verb, EVERY_QUERY), parse, facts_of(parse), tuple(claims_of(parse)))
        )
    return rows


def _trimmed(
    rows: Sequence[Row], split: str, shown: Set[Fact], hits: NDArray[np.bool_], size: float, share: float
) -> list[int]:
    items = {row.number: unseen_items(row.parse, split, shown) for row in rows}
    balanced = balance(cap_items(list(items), items, share), hits, max(1, round(size)))
    return cap_items(balanced, items, share)  # a smaller split has a lower cap


def _novelties(claims: Sequence[Claim]) -> tuple[Novelty, ...]:
    return tuple(dict.fromkeys(claim.novelty for claim in claims if claim.novelty))


def _require_enough(
    members: Mapping[str, Sequence[Query]], sizes: Mapping[str, float], settings: SplitSettings
) -> None:
    wanted = {**sizes, VALIDATION: sizes[TRAIN] * settings.validation_share}
    wanted[TRAIN] -= wanted[VALIDATION]
    short = [split for split in members if len(members[split]) < LEAST_SHARE_OF_REQUEST * wanted[split]]
    if short:
        counts = ", ".join(
            f"{s} reaches {len(members[s])} of {max(1, round(wanted[s]))} queries" for s in short
        )
        raise InputError(
            f"the corpus is too small or too uniform for compositional splits: {counts}. A novel query needs "
            "a pair or word that leaves training with all its videos while its other words stay, and one "
            f"such item may fill {settings.max_item_share:.0%} of a split. Add annotations, ask for other "
            "shares, or raise max_item_share"
        )
