"""Dropping test queries, which never changes what is novel. Queries are rows, given in a random order."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 0.3  # hits, times the root of the split's size: two thirds of a standard error
MOST_DROPPED_FOR_BALANCE = 0.1


def item_cap(size: float, share: float) -> int:
    """How many queries of a split one pair or word may lie behind."""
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
