"""Spans are whole seconds here, so that ties at a threshold are common and exact."""

from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from momentgraph import score_events, score_grounding
from momentgraph.metrics.grounding import ranked_ious, score_ranked
from momentgraph.metrics.paired import paired_difference
from momentgraph.splits import priors as blind
from momentgraph.utils.intervals import iou
from tests.metrics import reference

STRETCHES = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(1, 4)), min_size=1, max_size=9
)
VIDEO = STRETCHES.map(lambda own: np.repeat(np.array(own)[:, :2], np.array(own)[:, 2], axis=0).T.tolist())
VIDEOS = st.lists(VIDEO, min_size=1, max_size=4)  # each as its predicted and its true ids

ANY_SPAN = st.tuples(st.integers(-2, 12), st.integers(-2, 12))  # reversed and empty ones too
SPANS = st.lists(st.sampled_from(list(combinations(range(11), 2))), min_size=1, max_size=3)
QUERIES = st.lists(st.tuples(ANY_SPAN | st.none(), SPANS), min_size=1, max_size=6)


def sides(pairs):
    return [first for first, _ in pairs], [second for _, second in pairs]


@pytest.mark.parametrize("array", [np.array, torch.tensor])
@given(st.lists(ANY_SPAN, min_size=1, max_size=4), SPANS)
def test_iou_broadcasts_over_arrays_and_tensors(array, firsts, seconds):
    expected = [[float(reference.iou(first, second)) for second in seconds] for first in firsts]
    np.testing.assert_allclose(iou(array(firsts)[:, None], array(seconds)), expected, atol=1e-7)


def test_a_verb_needs_ten_queries_for_an_interval_of_its_own():
    verbs, spans = ["open"] * 10 + ["close"] * 9 + [None] * 11, [(0, 2)] * 10 + [(4, 6)] * 9 + [(8, 10)] * 11
    priors = blind.blind_priors(verbs, spans, [10] * 30)
    assert {
        name: [prior.guess(verb) for verb in ("open", "close", None)] for name, prior in priors.items()
    } == {
        "whole-video": [(0, 1)] * 3,
        "constant": [(0.8, 1)] * 3,
        "verb-prior": [(0, 0.2), (0.8, 1), (0.8, 1)],
    }


@given(VIDEOS)
def test_event_scores_equal_their_definitions(videos):
    assert score_events(*sides(videos)) == pytest.approx(reference.event_scores(*sides(videos)))


@given(VIDEOS, st.permutations([-1, 7, 67]), st.integers(1, 3))
def test_event_scores_ignore_ids_order_and_the_direction_and_unit_of_time(videos, ids, pace):
    changed = [np.take(ids, video).repeat(pace, axis=1)[:, ::-1] for video in reversed(videos)]
    assert score_events(*sides(changed)) == pytest.approx(score_events(*sides(videos)))


@given(QUERIES)
@example([((0, 10), [(0, 3), (3, 6)]), ((0, 10), [(0, 5)]), ((0, 7), [(0, 10)])])
def test_grounding_scores_equal_their_definitions(queries):
    assert score_grounding(*sides(queries)) == pytest.approx(reference.grounding_scores(*sides(queries)))


@given(QUERIES, st.integers(0, 10**6), st.sampled_from([-1, 1 / 64, 1000]))
def test_grounding_scores_ignore_order_and_the_origin_direction_and_unit_of_time(queries, origin, unit):
    def move(span):
        return span and [origin + unit * time for time in span][:: int(np.sign(unit))]

    changed = [(move(guess), [move(span) for span in spans[::-1] * 2]) for guess, spans in reversed(queries)]
    assert score_grounding(*sides(changed)) == pytest.approx(score_grounding(*sides(queries)))


@given(st.lists(st.tuples(st.lists(ANY_SPAN, max_size=7), SPANS), min_size=1, max_size=4))
def test_ranked_scores_equal_their_definitions(queries):
    answers, true = sides(queries)
    firsts = [answer[0] if answer else None for answer in answers]
    of_five = [max(reference.nearest_iou(g, spans) for g in [None, *own[:5]]) for own, spans in queries]
    scores = score_ranked(ranked_ious([np.reshape(answer, (-1, 2)) for answer in answers], true))
    assert scores == pytest.approx(reference.grounding_scores(firsts, true) | reference.recalls(5, of_five))


@settings(max_examples=10)
@given(st.lists(st.tuples(SPANS, st.sampled_from([10, 25])), min_size=1, max_size=3))
def test_a_blind_intervals_hits_and_ious_are_its_scores(queries):
    true, durations = sides(queries)
    hits, ious = blind.grid_scores(true * 40, durations * 40)[:, ::37]  # more queries than a chunk holds
    for interval, hit, summed in zip(blind.GRID[::37], hits, ious, strict=True):
        scores = score_grounding(np.outer(durations, interval), true)
        assert np.array([hit, summed]) * 100 / (40 * len(true)) == pytest.approx(
            [scores["r1_0.5"], scores["miou"]]
        )


def test_the_best_blind_interval_has_the_most_hits_and_a_tie_is_a_hit():
    # Only the whole video reaches IoU 0.5 with both halves. The first half has the better mean IoU.
    true, durations = [(0, 50), (0, 50), (50, 100)], [100] * 3
    assert blind.blind_priors([None] * 3, true, durations)["constant"].guess(None) == (0, 1)
    assert blind.best_interval(blind.grid_scores(true, durations), "miou") == (0, 0.5)


@settings(max_examples=5)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 100)), min_size=1), st.integers(-20, 20))
@example([("a", 0), ("b", 10), ("b", 90), ("b", 50)], 7)
def test_the_same_gain_on_every_item_has_no_doubt_however_uneven_the_videos(items, gain):
    videos, scores = sides(items)
    assert paired_difference([np.add(scores, gain)], [scores], videos) == pytest.approx([gain] * 3)
