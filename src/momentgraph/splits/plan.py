"""The wishes of a compositional split, put as the search's quotas and offers."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from momentgraph.datasets.records import Query
from momentgraph.language.records import KINDS, Parse
from momentgraph.splits.claims import Claim, Fact
from momentgraph.splits.records import COMPOSITIONAL_TESTS, NOVEL_COMPOSITION, NOVEL_WORD, TRAIN, Novelty
from momentgraph.splits.search import Ledger, Offer, anneal
from momentgraph.splits.trim import item_cap

HEADROOM = {NOVEL_COMPOSITION: 1.07, NOVEL_WORD: 1.1}  # for the queries that trimming will drop
KIND_SHARE = 0.1  # of the novel compositions, wished for each of the five kinds
# The search aims below the cap: splits end up smaller than asked, and many small items represent the
# corpus better than a few large ones. Words are too scarce to aim as low as pairs.
SHARE_OF_CAP = {NOVEL_COMPOSITION: 0.45, NOVEL_WORD: 0.8}


@dataclass(frozen=True, eq=False)
class Row:
    """A query, as the search sees it."""

    number: int
    unit: int
    strata: tuple[Hashable, ...]  # the groups whose shares should be the same in every split
    query: Query
    parse: Parse
    facts: tuple[Fact, ...]
    claims: tuple[Claim, ...]


def choose_training(
    rows: Sequence[Row], sizes: Mapping[str, float], max_item_share: float, seed: int
) -> list[bool]:
    """For each unit, whether it stays on the training side."""
    # A unit also shows its own number, which tells an offer the side that its query is on.
    units: list[list[Hashable]] = [[unit] for unit in range(1 + max(row.unit for row in rows))]
    for row in rows:
        units[row.unit] += row.facts
    caps = {split: item_cap(sizes[split] * share, max_item_share) for split, share in SHARE_OF_CAP.items()}
    wishes = {split: size * HEADROOM.get(split, 1) for split, size in sizes.items()}
    ledger = Ledger(units, _offers(rows, caps), _quotas(rows, wishes))
    anneal(ledger, _bundles(rows, caps), seed)
    return ledger.training


def _quotas(rows: Sequence[Row], sizes: Mapping[str, float]) -> dict[Hashable, float]:
    """Each split gets its size spread over the strata as the corpus is."""
    strata = Counter(stratum for row in rows for stratum in row.strata)
    quotas: dict[Hashable, float] = {
        (split, stratum): size * count / len(rows)
        for split, size in sizes.items()
        for stratum, count in strata.items()
    }
    return quotas | dict.fromkeys(KINDS.values(), sizes[NOVEL_COMPOSITION] * KIND_SHARE)


def _offers(rows: Sequence[Row], caps: Mapping[str, int]) -> Iterator[Offer]:
    uses = Counter[Novelty]()
    for row in rows:
        quotas = {
            split: tuple((split, stratum) for stratum in row.strata)
            for split in (TRAIN, *COMPOSITIONAL_TESTS)
        }
        yield Offer(row.number, quotas[TRAIN], [row.unit], [])
        for claim in row.claims:
            if claim.novelty:
                uses[claim.novelty] += 1
                if uses[claim.novelty] > caps[claim.split]:
                    continue
            unseen = [row.unit, *claim.unseen]
            yield Offer(row.number, quotas[claim.split], claim.seen, unseen)
            if claim.novelty and claim.split == NOVEL_COMPOSITION:
                yield Offer(row.number, (claim.novelty.kind,), claim.seen, unseen)


def _bundles(rows: Sequence[Row], caps: Mapping[str, int]) -> list[list[int]]:
    """For each pair or word that could be held out, the units that would have to leave training."""
    showing = defaultdict(list)
    for row in rows:
        for fact in dict.fromkeys(row.facts):
            showing[fact].append(row)
    bundles = []
    for split, facts in dict.fromkeys((c.split, c.unseen) for row in rows for c in row.claims if c.novelty):
        if all(len(showing[fact]) <= caps[split] for fact in facts):
            bundles.append(sorted({row.unit for fact in facts for row in showing[fact]}))
    return [bundle for bundle in bundles if len(bundle) > 1]
