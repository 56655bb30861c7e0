import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph import score_events, score_grounding
from momentgraph.metrics.grounding import area_under_roc, ranked_ious, score_ranked


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ("----------", "----------", (1, 1, 1)),
        ("cccccccccc", "ccccccccc-", (0.9, 9 / 19, 1 / 2)),
        ("cccccccccc", "cccc-ccccc", (0.9, 9 / 19, 1 / 3)),
        ("ccccc-----", "cccccccccc", (0.5, 1 / 3, 1 / 2)),
        ("--cccc----", "--ccccw---", (0.9, 7 / 11, 2 / 3)),
        ("ccccc-----", "wwwww-----", (0.5, 1 / 3, 1 / 3)),
    ],
)
def test_event_scores_of_worked_examples(true, predicted, expected):
    scores = score_events([list(predicted.encode())], [list(true.encode())])
    assert list(scores.values()) == pytest.approx(100 * np.array([*expected, np.mean(expected)]))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_event_scores_are_symmetric_and_perfect_only_for_equal_labels(pairs):
    first, second = np.array(pairs).T[:, None]
    assert score_events(first, second) == pytest.approx(score_events(second, first))
    assert (score_events(first, second)["avg"] == 100) == np.array_equal(first, second)


def test_the_nearest_true_span_counts_and_no_answer_is_a_miss():
    predicted = [[10, 14], [0, 1], [np.nan, np.nan], [6, 2]]
    true = [[[0, 4], [10, 18]], [0, 1], [0, 1], [2, 6]]
    assert score_grounding(predicted, true) == {"r1_0.3": 50, "r1_0.5": 50, "r1_0.7": 25, "miou": 37.5}


@pytest.mark.parametrize("score", [score_events, score_grounding])
@pytest.mark.parametrize(
    ("predicted", "true"), [([], []), ([[1, 2]], [[1, 2], [1, 2]]), ([[1, 2]], [[1, 2, 3]])]
)
def test_shapes_that_disagree_are_refused(score, predicted, true):
    with pytest.raises(ValueError, match=r"got|must be"):
        score(predicted, true)


def test_recall_at_five_counts_the_fifth_span_and_not_the_sixth():
    miss = [[20, 30, 0]]
    answers = [[[0, 10, 1]], miss * 4 + [[0, 6, 0]], miss * 5 + [[0, 10, 0]], np.empty((0, 3))]
    scores = score_ranked(ranked_ious(list(map(np.array, answers)), [[0, 10]] * 4))
    assert list(scores.values()) == [25, 25, 25, 50, 50, 25, 25]
    assert list(scores) == ["r1_0.3", "r1_0.5", "r1_0.7", "r5_0.3", "r5_0.5", "r5_0.7", "miou"]


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=8)] * 2)
def test_the_area_under_the_roc_curve_counts_ordered_pairs(present, absent):
    wins = [(a > b) + (a == b) / 2 for a in present for b in absent]
    assert area_under_roc(present, absent) == pytest.approx(np.mean(wins))
