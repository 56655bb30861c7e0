"""Spans in whole seconds, against counting the seconds."""

from itertools import combinations, pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.features.stream import Stream
from momentgraph.models.common.ranking import rank_spans
from momentgraph.models.common.similarity import best_spans
from momentgraph.models.visa_plus.spans import span_targets
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.windows import cut_windows
from momentgraph.utils import intervals
from momentgraph.utils.intervals import overlap_seconds, time_grid
from tests.metrics.reference import iou, nearest_iou

SPANS = st.lists(st.sampled_from(list(combinations(range(13), 2))), min_size=1, max_size=6)


def shared(first, second):
    return len(set(range(*first)) & set(range(*second)))


@given(SPANS, SPANS)
def test_overlap_and_iou_count_the_shared_seconds(first, second):
    rows, columns = np.array(first, float), np.array(second, float)
    assert overlap_seconds(rows, columns).tolist() == [[shared(a, b) for b in second] for a in first]
    assert intervals.iou(rows[:, None], columns).tolist() == [
        [float(iou(a, b)) for b in second] for a in first
    ]


@given(SPANS)
def test_a_spans_target_rises_with_its_iou(true):
    expected = np.zeros((6, 6))
    for first, after in combinations(range(7), 2):
        expected[first, after - 1] = np.exp(20 * float(nearest_iou((2 * first, 2 * after), true)))
    np.testing.assert_allclose(
        span_targets(time_grid(12, 2), np.array(true, float)), expected / expected.sum(), atol=1e-6
    )


@given(SPANS)
def test_ranked_spans_are_apart_and_each_scores_the_chance_left_near_it(spans):
    chances = torch.zeros(1, 12, 12)
    for start, end in spans:
        chances[0, start, end - 1] += 1 / len(spans)
    picks, scores = (own[0].tolist() for own in rank_spans(chances, count=7))
    left = spans
    for (first, last), score in zip(picks, scores, strict=True):
        pick = first, last + 1
        assert not left or pick in left
        assert score == pytest.approx(sum(iou(pick, span) >= 0.5 for span in left) / len(spans))
        left = [span for span in left if 10 * iou(pick, span) <= 3]
    assert not left


@given(SPANS)
def test_a_span_is_dropped_only_where_it_repeats_a_better_one(spans):
    def repeats(one, other):
        return 10 * shared(one, other) > 3 * min(one[1] - one[0], other[1] - other[0])

    scored = np.column_stack([spans, range(len(spans))]).astype(float)
    kept = best_spans(scored, len(spans))[:, 2].astype(int).tolist()
    assert kept == sorted(kept, reverse=True)
    for row, span in enumerate(spans):
        assert (row in kept) != any(repeats(span, spans[better]) for better in kept if better > row)


@given(st.floats(0.5, 60), st.sampled_from([0.5, 1, 32 / 25]), st.floats(1, 30))
def test_windows_cover_the_video_and_hold_the_rows_of_their_time(duration, step, seconds):
    times = time_grid(duration, step)
    windows = cut_windows(Footage("v", duration, {"visual": {"v": Stream(times, times)}}), seconds)
    assert (windows[0].start_seconds, windows[-1].end_seconds) == (0, duration)
    assert all(a.start_seconds < b.start_seconds < a.end_seconds for a, b in pairwise(windows))
    for window in windows:
        rows = window.footage.stream("visual")
        np.testing.assert_allclose(rows.times + window.start_seconds, rows.values)
        assert rows.times[[0, -1], [0, 1]] == pytest.approx([0, window.footage.duration_seconds])
