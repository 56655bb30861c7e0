"""Even out where moments lie in their videos, which a model could learn without reading or watching.

Dropping test queries never changes what is novel. Queries are rows, given in a random order.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query, Span
from momentgraph.splits.priors import GRID, best_interval, grid_scores, interval_ious
from momentgraph.utils.intervals import HIT_IOU

QUERIES_PER_CELL = 200
MOST_BINS = 5
RIVAL_SHARE = 0.93  # of the best interval's hits

TOLERANCE = 0.3  # hits, times the root of the split's size: two thirds of a standard error
MOST_DROPPED_FOR_BALANCE = 0.1


def video_durations(dataset: Dataset) -> dict[str, float]:
    """Return seconds by video. Where the duration is unknown, the last annotated moment's end stands in."""
    last_end: dict[str, float] = {}
    for query in dataset.queries:
        last_end[query.video] = max(last_end.get(query.video, 0.0), *(end for _, end in query.spans))
    return {video: dataset.videos[video].duration_seconds or end for video, end in last_end.items()}


def moments_of(dataset: Dataset, queries: Sequence[Query]) -> tuple[list[tuple[Span, ...]], list[float]]:
    """Return each query's true spans, and its video's duration."""
    durations = video_durations(dataset)
    return [query.spans for query in queries], [durations[query.video] for query in queries]


def without_easy(dataset: Dataset, queries: Sequence[Query], least_iou: float) -> list[Query]:
    """Drop the queries that can be answered without their sentence.

    The paper removes what is "easily predicted solely based on videos" and gives no rule. Here that is a
    moment which the whole video, or the corpus's best constant interval, matches at `least_iou`. Videos
    of unknown duration are not judged.
    """
    judged = [query for query in queries if dataset.videos[query.video].duration_seconds]
    if not judged:
        return list(queries)
    moments = moments_of(dataset, judged)
    intervals = np.array([(0.0, 1.0), best_interval(grid_scores(*moments))])
    ious = np.vstack([*interval_ious(intervals, *moments)]).max(axis=1)
    easy = {query.id for query, iou in zip(judged, ious, strict=True) if iou >= least_iou}
    return [query for query in queries if query.id not in easy]


def position_strata(dataset: Dataset, queries: Sequence[Query]) -> tuple[NDArray[np.bool_], list[int]]:
    """Find which queries each near-best constant interval hits, (N, K), and each query's stratum.

    A stratum is a quantile of start, a quantile of length, and whether the best interval is a hit.
    """
    spans, durations = moments_of(dataset, queries)
    scores = grid_scores(spans, durations)
    intervals = np.vstack([best_interval(scores), GRID[scores[0] >= RIVAL_SHARE * scores[0].max()]])
    hits = np.vstack([*interval_ious(intervals, spans, durations)]) >= HIT_IOU
    bins = int(np.clip(np.sqrt(len(hits) / QUERIES_PER_CELL), 1, MOST_BINS))
    start, end = np.array([own[0] for own in spans]).T / durations
    first, length = (
        np.searchsorted(np.quantile(v, np.arange(1, bins) / bins), v) for v in (start, end - start)
    )
    return hits, ((first * bins + length) * 2 + hits[:, 0]).tolist()


def item_cap(size: float, share: float) -> int:
    """Count how many queries of a split one pair or word may lie behind."""
    return max(1, int(size * share))


def cap_items(rows: Sequence[int], items: Mapping[int, Set[Hashable]], share: float) -> list[int]:
    """Drop rows until no item lies behind more than `share` of those left."""
    cap, uses, kept = item_cap(len(rows), share), Counter[Hashable](), []
    for row in rows:
        if all(uses[item] < cap for item in items[row]):
            uses.update(items[row])
            kept.append(row)
    return kept if len(kept) == len(rows) else cap_items(kept, items, share)


def balance(rows: Sequence[int], hits: NDArray[np.bool_], verbs: NDArray[np.bool_], size: int) -> list[int]:
    """Drop rows until at most `size` are left and each blind interval scores as on the whole corpus.

    `hits` is (corpus, intervals) and `verbs` is (corpus, verbs). Each step drops the row that leaves the
    share of every column nearest the corpus's. Verbs only choose among rows: they never cause a drop.
    """
    traits = np.hstack([hits, verbs])
    wanted, own = traits.mean(axis=0), traits[list(rows)].astype(np.float64)
    totals, traits_by_row = own.sum(axis=0), own.sum(axis=1)
    dropped, left = np.zeros(len(rows), dtype=bool), len(rows)
    fewest = min(size, left) * (1 - MOST_DROPPED_FOR_BALANCE)

    def is_skewed() -> bool:
        return np.abs(totals - wanted * left)[: hits.shape[1]].max() > TOLERANCE * left**0.5

    while left - 1 >= fewest and (left > size or is_skewed()):
        left -= 1
        # Whole numbers, so that the product is exact whatever the order of its sum.
        surplus = np.round(totals - wanted * left)
        row = np.where(dropped, np.inf, traits_by_row - own @ (2 * surplus)).argmin()
        dropped[row] = True
        totals -= own[row]
    return [row for row, gone in zip(rows, dropped, strict=True) if not gone]
