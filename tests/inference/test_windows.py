"""Planted moments in long streams, found by models whose answers are known."""

import numpy as np
import pytest
import torch

from momentgraph.features.stream import Stream, crop
from momentgraph.inference.events import predict_in_windows
from momentgraph.models.baselines.grounding import Similarity
from momentgraph.models.baselines.settings import SimilaritySettings
from momentgraph.models.common.windows import search
from momentgraph.models.grounding import GroundingModel
from momentgraph.tasks.base import Footage
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.tasks.grounding.windows import cut_windows
from momentgraph.utils.intervals import time_grid

SENTENCE, VAGUE = np.eye(2, 3, dtype=np.float32)


def planted(seconds, levels, sentence=SENTENCE):
    """A query whose similarity is slight noise, but for the given level within each span."""
    times = time_grid(seconds, 1.0)
    values = np.random.default_rng(0).normal(0, 0.02, (len(times), 3)).astype(np.float32)
    for (start, end), level in levels.items():
        values[start:end, 0] += level
    values[:, 2] = 1
    return QueryExample(Footage("v", seconds, {"visual": {"v": Stream(times, values)}}), None, None, sentence)


def spans_of(model, query, count=5):
    if model is Similarity:
        return model(SimilaritySettings(), {}).search(query, VAGUE[None], count), None
    return search(model(Pictures(), {}), query, cut_windows(query.footage, 30), VAGUE[None], count)


class Pictures(SimilaritySettings):
    inputs = ("visual",)
    any_length = False


class Unscored(GroundingModel):
    """Answers with all that stands out, or else with a stretch that moves with the window."""

    def answer(self, batch):
        answers = []
        for frames, times in zip(batch.streams["visual"], batch.times, strict=True):
            own = times[frames[:, 0] > 0.3]
            answers.append([[own[0, 0], own[-1, 1], 1.0] if len(own) else [3, 7, 1.0]])
        return torch.tensor(answers)


class Calibrated(Unscored):
    def answer_with_presence(self, batch):
        spans = self.answer(batch)
        spans[:, 0, 2] = torch.where(batch.streams["visual"][..., 0].amax(dim=1) > 0.3, 0.9, 0.01)
        return spans, spans[:, 0, 2]


@pytest.mark.parametrize(
    ("model", "sentence"),
    [
        (Similarity, SENTENCE),
        (Calibrated, SENTENCE),
        (Calibrated, None),
        (Unscored, SENTENCE),
        (Unscored, None),
    ],
)
def test_a_moment_is_found_whole_wherever_it_lies(model, sentence):
    # Agreement alone cannot vouch for a moment that only one window holds.
    ends = () if model is Unscored and sentence is None else (0, 292)
    for start in (*range(100, 161, 3), *ends):
        spans, _ = spans_of(model, planted(300.5, {(start, start + 8): 1}, sentence))
        assert spans[0, :2].tolist() == [start, start + 8]


def test_similarity_ranks_moments_of_any_length_by_their_strength():
    spans, _ = spans_of(Similarity, planted(2400, {(1870, 1880): 1, (300, 500): 0.4, (50, 55): 0.4}), 3)
    np.testing.assert_allclose(spans[:, :2], [[1870, 1880], [300, 500], [50, 55]], atol=1)


def test_a_scene_that_resembles_every_sentence_ranks_below_one_that_resembles_this():
    query = planted(400, {(50, 60): 0.6, (300, 310): 0.5})
    query.footage.stream("visual").values[50:60, 1] = 0.6
    assert spans_of(Similarity, query)[0][0, :2].tolist() == [300, 310]


def test_a_video_that_never_changes_has_an_answer():
    query = planted(400, {})
    query.footage.stream("visual").values[:] = 0.5
    assert spans_of(Similarity, query)[0][:, :2].tolist() == [[0, 400]]


def test_presence_does_not_grow_with_the_number_of_windows():
    assert spans_of(Calibrated, planted(2400, {}))[1] == pytest.approx(0.01)
    # Windows start every 10 s, so of the 4 in 60 s, the first two hold the moment: odds of 9, 9, 1/99, 1/99.
    assert spans_of(Calibrated, planted(60, {(12, 18): 1}, None))[1] == pytest.approx(
        1 - 1 / (1 + 4.5 + 1 / 198)
    )


def test_a_stream_on_a_coarser_grid_is_cut_at_the_windows_edges():
    part = crop(Stream(time_grid(9, 2.0), np.arange(5)[:, None], np.arange(5)[:, None]), 3, 8)
    assert (part.times.tolist(), part.labels.ravel().tolist()) == ([[0, 1], [1, 3], [3, 5]], [1, 2, 3])


@pytest.mark.parametrize("rows", [11, 37, 40])
def test_each_second_takes_its_class_from_a_window_that_shows_both_sides(rows):
    class WrongAtItsEdges:
        def predict(self, examples):
            return [np.r_[-1, clip.streams["visual"][1:-1, 0], -1][:, None] for clip in examples]

    values = np.arange(rows)[:, None]
    classes = predict_in_windows(WrongAtItsEdges(), ClipExample({"visual": values}, None), 10)
    assert classes.ravel().tolist() == [-1, *range(1, rows - 1), -1]
