"""Audit any splits: their sizes, bad rows, overlap and novelty.

Novelty is read plainly here, with none of the generator's caution, so that published and regenerated
splits meet one measure. "Seen" is judged on train alone, and "unseen" on train and validation together.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from momentgraph.datasets.records import Dataset, Query
from momentgraph.language.records import Parse
from momentgraph.splits.novelty import NoveltyAudit, Vocabulary, audit_novelty
from momentgraph.splits.records import TRAIN, VALIDATION, Splits

BEFORE_SPLITTING = "before splitting"


@dataclass(frozen=True)
class Audit:
    """The findings on one set of splits. `novelty` and `blind` cover the test splits."""

    source: str
    counts: dict[str, dict[str, int]]  # by split, then by what is counted
    overlaps: tuple[dict[str, Any], ...]  # the videos and rows that each two splits share
    novelty: dict[str, NoveltyAudit]
    blind: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)  # by baseline, then by split
    removed: dict[str, int] = field(default_factory=dict)


def audit_splits(dataset: Dataset, splits: Splits, parses: Mapping[str, Parse]) -> Audit:
    """Audit all but the blind baselines, whose scores depend on which videos turn out to be usable."""
    queries = {query.id: query for query in dataset.queries}
    members = {split: [queries[id] for id in ids] for split, ids in splits.members.items()}
    parsed = {split: [parses[query.sentence] for query in own] for split, own in members.items()}
    vocabulary = Vocabulary(parsed[TRAIN], parsed.get(VALIDATION, []))
    return Audit(
        source=splits.source,
        counts={name: _count(dataset, own, rows) for name, own, rows in with_changed_rows(dataset, splits)},
        overlaps=tuple(_overlap(members, *two) for two in combinations(members, 2)),
        novelty={split: audit_novelty(parsed[split], vocabulary) for split in splits.tests},
        removed=splits.removed,
    )


def with_changed_rows(dataset: Dataset, splits: Splits) -> Iterator[tuple[str, list[Any], Counter[str]]]:
    """Yield each split's name, its queries or clips, and the counts of its rows that cleaning changed.

    A dropped row is in no split but the one that its file names. Where the splits are not the annotations'
    own, the counts come first, with all items.
    """
    items = {item.id: item for item in dataset.items}
    members = {split: [items[id] for id in ids] for split, ids in splits.members.items()}
    given = {split for split, own in members.items() if all(item.split == split for item in own)}
    changed = {split: Counter(counts) for split, counts in dataset.changed_rows.items()}
    if not given.issuperset(changed):
        yield BEFORE_SPLITTING, dataset.items, sum(changed.values(), Counter())
        changed = {}
    yield from ((split, own, changed.get(split, Counter())) for split, own in members.items())


def _rows(queries: Iterable[Query]) -> Counter[object]:
    return Counter((query.video, query.sentence, query.spans) for query in queries)


def _count(dataset: Dataset, queries: Sequence[Query], changed: Counter[str]) -> dict[str, int]:
    """Count the bad rows that still stand together with those that cleaning changed."""
    videos = dataset.videos
    counts = {
        "videos": len({query.video for query in queries}),
        "queries": len(queries),
        "empty_or_reversed": sum(any(start >= end for start, end in query.spans) for query in queries),
        "ends_after_video": sum(
            0 < videos[query.video].duration_seconds < max(end for _, end in query.spans) for query in queries
        ),
        "repeated_rows": len(queries) - len(_rows(queries)),
    }
    return {name: count + changed[name] for name, count in counts.items()}


def _overlap(members: Mapping[str, Sequence[Query]], one: str, other: str) -> dict[str, Any]:
    videos = {query.video for query in members[one]} & {query.video for query in members[other]}
    rows = _rows(members[one]) & _rows(members[other])
    return {"splits": (one, other), "videos": len(videos), "rows": rows.total()}
