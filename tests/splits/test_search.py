from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.splits.balance import balance, cap_items
from momentgraph.splits.search import Candidate, SearchState, anneal

QUOTAS = {"a": 2.5, "b": 4.0}
facts = st.lists(st.integers(0, 5), max_size=3)
candidates = st.builds(
    Candidate, st.integers(0, 4), st.sampled_from([("a",), ("b",), ("a", "b")]), facts, facts
)


@given(st.lists(facts, min_size=4, max_size=4), st.lists(candidates), st.lists(st.integers(0, 3)))
def test_the_energy_equals_a_count_from_scratch(units, candidates, moves):
    state = SearchState(units, candidates, QUOTAS)
    state.move(moves)
    assert state.training == [moves.count(unit) % 2 == 0 for unit in range(4)]
    shown = {fact for unit, own in enumerate(units) if state.training[unit] for fact in own}
    places = {
        candidate[:2]
        for candidate in candidates
        if shown.issuperset(candidate.seen) and shown.isdisjoint(candidate.unseen)
    }
    filled = Counter(quota for _, quotas in places for quota in quotas)
    assert state.energy == pytest.approx(sum(max(n - filled[q], 0) ** 2 / n for q, n in QUOTAS.items()))


def test_a_bundle_holds_out_what_single_moves_cannot():
    units = [[unit, "pair"] for unit in range(30)]
    candidates = [Candidate(unit, ("novel",), [], ["pair"]) for unit in range(30)]
    alone, bundled = (
        SearchState(units, candidates, {"novel": 30}),
        SearchState(units, candidates, {"novel": 30}),
    )
    anneal(alone, [], seed=0)
    anneal(bundled, [range(30)], seed=0)
    assert (alone.energy, bundled.energy) == pytest.approx((30, 0))


def test_the_cap_holds_on_the_split_that_is_left():
    items = {row: {"common" if row < 60 else row} for row in range(100)}
    # 40 rare rows and k common ones: k <= 0.1 (40 + k) allows 4.
    assert cap_items(range(100), items, 0.1) == [*range(4), *range(60, 100)]


def test_balance_drops_the_rows_that_skew_a_split():
    hits, no_verbs = (np.arange(2000) % 2 == 0)[:, None], np.zeros((2000, 0), dtype=bool)
    skewed = [*range(1000), *range(1000, 1120, 2)]  # 560 hits and 500 misses
    kept = balance(skewed, hits, no_verbs, size=1000)
    assert (len(kept), hits[kept].sum()) == (1000, 500)


def test_a_verb_in_surplus_is_dropped_first_but_only_to_meet_the_size():
    hits, verb = (np.arange(2000) % 2 == 0)[:, None], (np.arange(2000) < 1000)[:, None]
    rows = range(400, 1400)  # 600 with the verb and 400 without
    assert balance(rows, hits, verb, size=1000) == list(rows)
    assert verb[balance(rows, hits, verb, size=900)].sum() == 500
