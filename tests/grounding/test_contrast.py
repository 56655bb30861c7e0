"""The training-free rule, on curves whose best span is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.features.stream import Stream
from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import SimilaritySettings
from momentgraph.models.common import contrast
from momentgraph.models.common.similarity import ranked_gains, ranked_spans
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.utils.intervals import iou, time_grid


def step(rows, start, end, noise, seed=0):
    inside = (np.arange(rows) >= start) & (np.arange(rows) < end)
    return inside + np.random.default_rng(seed).normal(0, noise, rows)


def answer(scores, **settings):
    """The `similarity` model's first span, for frames that differ in all but their similarity."""
    frames = Stream(
        time_grid(len(scores), 1), np.column_stack([0.1 * scores, np.eye(len(scores))]).astype("f4")
    )
    footage, sentence = (
        Footage("v", len(scores), {"visual": {"v": frames}}),
        np.eye(1, len(scores) + 1, dtype="f4")[0],
    )
    model = build_model(SimilaritySettings(**settings), {})
    return model.predict([QueryExample(footage, None, None, sentence)])[0][0, :2]


@pytest.mark.parametrize(
    ("rows", "start", "end"),
    [(8, 2, 4), (14, 5, 6), (30, 0, 3), (30, 4, 27), (150, 70, 72), (150, 20, 140)],
)
def test_a_clear_step_gives_its_own_ends_whatever_its_length(rows, start, end):
    assert ranked_spans(step(rows, start, end, 0.01), time_grid(rows, 1))[0, :2].tolist() == [start, end]


def test_in_noise_it_finds_more_than_the_best_run_does():
    times, true = time_grid(30, 1), np.array([[10.0, 18]])
    curves = [step(30, 10, 18, 1.2, seed) for seed in range(100)]
    ours, runs = (
        sum(iou(rule(curve, times, 1)[:, :2], true)[0] >= 0.5 for curve in curves)
        for rule in (ranked_spans, ranked_gains)
    )
    assert ours > runs + 5


def test_the_evidence_is_the_log_of_the_variance_that_a_step_leaves():
    scores, first, after = step(20, 5, 9, 0.5), np.array([5, 3, 12]), np.array([9, 7, 16])
    # One length, away from the ends of a picture that changes evenly: nothing else tells these spans apart.
    video = Stream(time_grid(20, 1), np.eye(20))
    logits = contrast.span_logits(scores, video, first, after, None, is_whole=True)
    expected = []
    for start, end in zip(first, after, strict=True):
        (rise, _), (left,), *_ = np.polyfit(step(20, start, end, 0), scores, 1, full=True)
        expected.append(-contrast.EVIDENCE * 20 * np.sign(rise) * np.log(left / (20 * scores.var()) + 0.001))
    np.testing.assert_allclose(np.diff(logits), np.diff(expected))


def test_a_blurred_moment_ends_at_the_cuts():
    scores, frames = np.exp(-(((np.arange(40) - 20) / 4) ** 2)), np.eye(3).repeat([14, 11, 15], axis=0)
    assert ranked_spans(scores, time_grid(40, 1), frames=frames)[0, :2].tolist() == [14, 25]


@pytest.mark.parametrize("rows", [60, 1000])
def test_a_given_length_decides_where_the_scores_leave_it_open(rows):
    scores = np.exp(-(((np.arange(rows) - 30) / 6) ** 2)) + step(rows, 0, 0, 0.15)
    short, long = (answer(scores, moment_seconds=seconds) for seconds in (2, 40))
    assert long[0] < short[0] < 30 < short[1] < long[1]
    with pytest.raises(ValueError, match="takes no moment_seconds"):
        SimilaritySettings(rule="runs", moment_seconds=8)


def test_in_a_long_video_a_brief_match_beats_a_long_stretch_of_half_matches():
    scores = step(1000, 700, 706, 0.01) + 0.4 * step(1000, 100, 160, 0)
    assert answer(scores).tolist() == [700, 706]
    assert answer(scores, rule="runs").tolist() == [100, 160]


def test_many_rows_a_second_are_pooled_and_keep_their_times():
    spans = ranked_spans(step(600, 207, 361, 0.05), time_grid(30, 1 / 20))
    np.testing.assert_allclose(spans[0, :2], [207 / 20, 361 / 20], atol=0.15)


@given(st.lists(st.sampled_from([0.0, 0.1, 0.3]), min_size=1, max_size=12), st.sampled_from([None, 0.1, 500]))
def test_any_curve_gives_ranked_spans_inside_the_video(scores, moment_seconds):
    times = time_grid(len(scores) - 0.6, 1)
    starts, ends, hits = ranked_spans(np.float32(scores), times, moment_seconds=moment_seconds).T
    assert len(hits) and (np.diff([1, *hits, 0]) <= 0).all()
    assert ((starts >= 0) & (starts < ends) & (ends <= times[-1, 1])).all()
