"""What any splits hold: sizes, overlap, true novelty, and what can be scored without seeing a video.

Novelty is read plainly here, with none of the generator's caution, so that published and regenerated
splits meet one measure. "Seen" is judged on train alone, and "unseen" on train and validation together.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from momentgraph.datasets.records import Dataset, Query
from momentgraph.datasets.spans import check_spans
from momentgraph.language.records import Parse
from momentgraph.splits.baselines import Scores, blind_scores
from momentgraph.splits.novelty import NoveltyAudit, Vocabulary, audit_novelty
from momentgraph.splits.records import TRAIN, VALIDATION, Splits


@dataclass(frozen=True)
class Counts:
    videos: int
    queries: int
    empty_or_reversed: int
    ends_after_video: int
    repeated_rows: int


@dataclass(frozen=True)
class Overlap:
    splits: tuple[str, str]
    videos: int
    rows: int


@dataclass(frozen=True)
class Audit:
    """`novelty` and `blind` cover the test splits."""

    source: str
    counts: dict[str, Counts]
    overlaps: tuple[Overlap, ...]
    novelty: dict[str, NoveltyAudit]
    blind: dict[str, dict[str, Scores]]  # by baseline, then by split
    removed: dict[str, int]


def audit_splits(dataset: Dataset, splits: Splits, parses: Mapping[str, Parse]) -> Audit:
    """Bad spans are counted as they stand. The baselines are scored after `check_spans`."""
    members = _members(dataset, splits)
    parsed = {split: [parses[query.sentence] for query in queries] for split, queries in members.items()}
    vocabulary = Vocabulary(parsed[TRAIN], parsed.get(VALIDATION, []))
    checked = check_spans(dataset)
    return Audit(
        source=splits.source,
        counts={split: _count(dataset, queries) for split, queries in members.items()},
        overlaps=tuple(_overlap(members, *two) for two in combinations(members, 2)),
        novelty={split: audit_novelty(parsed[split], vocabulary) for split in splits.tests},
        blind=blind_scores(checked, _members(checked, splits), splits.tests, parses),
        removed=splits.removed,
    )


def _members(dataset: Dataset, splits: Splits) -> dict[str, list[Query]]:
    queries = {query.id: query for query in dataset.queries}
    return {split: [queries[id] for id in ids if id in queries] for split, ids in splits.members.items()}


def _rows(queries: Iterable[Query]) -> Counter[object]:
    return Counter((query.video, query.sentence, query.spans) for query in queries)


def _count(dataset: Dataset, queries: Sequence[Query]) -> Counts:
    def ends_late(query: Query) -> bool:
        return any(0 < dataset.videos[query.video].duration_seconds < end for _, end in query.spans)

    return Counts(
        videos=len({query.video for query in queries}),
        queries=len(queries),
        empty_or_reversed=sum(any(start >= end for start, end in query.spans) for query in queries),
        ends_after_video=sum(map(ends_late, queries)),
        repeated_rows=len(queries) - len(_rows(queries)),
    )


def _overlap(members: Mapping[str, Sequence[Query]], one: str, other: str) -> Overlap:
    videos = {query.video for query in members[one]} & {query.video for query in members[other]}
    return Overlap((one, other), len(videos), (_rows(members[one]) & _rows(members[other])).total())
