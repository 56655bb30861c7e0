from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph import score_grounding
from momentgraph.features.stream import Stream
from momentgraph.language.records import Frame, Parse
from momentgraph.metrics.grounding import area_under_roc
from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import SimilaritySettings
from momentgraph.models.common.ranking import rank_spans
from momentgraph.models.common.similarity import ranked_runs
from momentgraph.models.visa_plus.curves import similarity_curves
from momentgraph.models.visa_plus.network import SpanHead
from momentgraph.models.visa_plus.presence import Presence
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.models.visa_plus.spans import segment_weights
from momentgraph.tasks.base import Footage
from momentgraph.utils.intervals import time_grid
from support.examples import WIDTHS, batch_of, queries, randomise, trained, unit


def showing(query, vectors):
    """The query, on a video of one-second rows without detections."""
    frames = Stream(time_grid(len(vectors), 1), np.float32(vectors))
    return replace(query, footage=Footage("v", len(vectors), {"visual": {"v": frames}}))


def absent_queries(present):
    return build_model(SimilaritySettings(), {}).loader(present).mismatched().examples


@pytest.fixture(scope="module")
def model():
    model = trained(VisaPlusSettings(epochs=4, members=2), queries([10, 20] * 48))
    model.conclude(model.loader(queries([10, 20] * 12, seed=2)))
    return model


def test_the_curves_equal_their_definitions():
    random = np.random.default_rng(0)
    frames, sentence = unit(random.normal(size=(5, 8))), unit(random.normal(size=8))
    mean_frame, mean_sentence = 0.3 * unit(random.normal(size=(2, 8)))
    padded, real = np.concatenate([frames, np.zeros((2, 8), np.float32)]), np.arange(7) < 5
    curves = similarity_curves(
        *map(torch.from_numpy, (padded[None], sentence[None], real[None], mean_frame, mean_sentence))
    )
    plain, centred = frames @ sentence, unit(frames - mean_frame) @ unit(sentence - mean_sentence)
    both = (plain - plain.mean()) / plain.std() + (centred - centred.mean()) / centred.std()
    expected = np.column_stack([both / both.std(), plain, centred, plain - plain.max()])
    np.testing.assert_allclose(curves.values[0, :5, :4], expected, atol=1e-5)
    distinct = unit(frames - frames.mean(axis=0))
    np.testing.assert_allclose(curves.affinity[0, :5, :5], distinct @ distinct.T, atol=1e-5)
    onwards = (frames[:-1] * frames[1:]).sum(axis=1)
    np.testing.assert_allclose(curves.values[0, :5, 7:9].T, [[*onwards, 0], [0, *onwards]], atol=1e-5)


@torch.no_grad()
def test_untrained_the_likeliest_span_is_the_similarity_baselines():
    relative = torch.tensor([[-1.0, -1, 1, 1, -1, 1, 1, 1, -1, -1]])
    real, kin = torch.ones(1, 10, dtype=torch.bool), torch.eye(10)[None]
    chances = SpanHead(3, 8, 0)(torch.randn(1, 10, 3), torch.zeros(1, 10, 8), relative, kin, real)[0].exp()
    assert divmod(int(chances.argmax()), 10) == ranked_runs(relative[0].numpy(), np.ones(10))[0][:2] == (5, 7)
    assert float(chances.triu().sum()) == pytest.approx(1)


@torch.no_grad()
def test_the_loss_is_a_cross_entropy_to_a_softmax_of_the_nearest_iou():
    model = randomise(build_model(VisaPlusSettings(members=2), WIDTHS), 0.1)
    short, longer = replace(queries([3])[0], spans=((0.0, 1.0), (1.5, 3.0))), queries([7])[0]
    ious = {(0, 0): 1, (0, 1): 1 / 2, (0, 2): 1 / 2, (1, 1): 1 / 4, (1, 2): 3 / 4, (2, 2): 2 / 3}
    weights = {span: np.exp(20 * iou) for span, iou in ious.items()}
    log_chances = model.network(model.inputs(batch_of(model, [short]), is_trained_on=True))[:, 0].mean(dim=0)
    expected = -sum(weight * float(log_chances[span]) for span, weight in weights.items()) / sum(
        weights.values()
    )
    assert float(model.losses(batch_of(model, [short]))["spans"]) == pytest.approx(expected)
    both = (expected + float(model.losses(batch_of(model, [longer]))["spans"])) / 2
    assert float(model.losses(batch_of(model, [short, longer]))["spans"]) == pytest.approx(both, rel=1e-5)


def test_ranking_prefers_agreement_to_one_likely_span_and_drops_overlaps():
    chances = torch.zeros(1, 12, 12)
    chances[0, 0, 0], chances[0, 4, 9], chances[0, 4, 10], chances[0, 4, 11] = 0.34, 0.22, 0.22, 0.22
    spans, hits = rank_spans(chances, count=3)
    assert spans[0, :2].tolist() == [[4, 10], [0, 0]]
    assert hits[0].tolist() == pytest.approx([0.66, 0.34, 0])


def test_segment_weights_spread_each_spans_chance_over_it():
    chances = torch.zeros(1, 4, 4)
    chances[0, 0, 1], chances[0, 1, 3] = 0.4, 0.6
    assert segment_weights(chances)[0].tolist() == pytest.approx([0.2, 0.4, 0.2, 0.2])


def test_presence_finds_the_log_odds_of_two_gaussians_whatever_their_numbers():
    # Unit Gaussians at +1 and -1 have the log-odds 2x.
    torch.manual_seed(0)
    presence = Presence(1)
    presence.fit(torch.randn(3000, 1) + 1, torch.randn(9000, 1) - 1)
    assert presence.weights.tolist() == pytest.approx([2, 0], abs=0.1)


def test_a_sentence_is_not_absent_from_a_video_that_it_annotates():
    first, second, third = queries([5, 6, 7])
    absent = absent_queries([first, replace(second, parse=first.parse), third])
    found = {(query.footage.duration_seconds, query.parse) for query in absent}
    assert found == {(7, first.parse), (5, third.parse), (6, third.parse)}
    assert absent_queries([first]) == []


def test_it_learns_what_similarity_cannot_know():
    def early(query):
        """The annotated moment is the three seconds before the ones that look like the sentence."""
        return replace(query, spans=((query.spans[0][0] - 3, query.spans[0][0]),))

    training, test = ([early(q) for q in queries([10] * 200, seed) if q.spans[0][0] >= 3] for seed in (0, 1))
    model = trained(VisaPlusSettings(epochs=8, members=1, learning_rate=0.01), training)
    true = [query.spans for query in test]
    ours, plain = (
        [a[0, :2] for a in m.predict(test)] for m in (model, build_model(SimilaritySettings(), {}))
    )
    assert score_grounding(ours, true)["r1_0.7"] > 90 > 10 > score_grounding(plain, true)["r1_0.7"]


def test_it_finds_both_of_two_moments(model):
    query = queries([20])[0]
    other = next(v for v in query.lexicon.words.vectors if abs(v @ query.sentence) < 0.2)
    rows = [query.sentence if 2 <= second < 7 or 13 <= second < 18 else other for second in range(20)]
    assert sorted(model.predict([showing(query, rows)])[0][:2, :2].tolist()) == [[2, 7], [13, 18]]


def test_scores_and_presence_tell_present_from_absent_across_videos(model):
    present = queries([10, 20] * 20, seed=1)
    absent = [
        q for q in absent_queries(present) if (q.footage.stream("visual").values @ q.sentence).max() < 0.7
    ]
    chances = [model.predict_with_presence(side)[1] for side in (present, absent)]
    assert area_under_roc(*chances) > 0.95
    assert np.median(chances[0]) > 0.5 > np.median(chances[1])
    assert (
        area_under_roc(*([answer[0, 2] for answer in model.predict(side)] for side in (present, absent)))
        > 0.95
    )


@torch.no_grad()
def test_a_label_corresponds_to_the_same_word_in_the_sentence(model):
    query = queries([6])[0]
    shown, verb = (f"word{label}" for label in query.footage.stream("objects").labels[0])
    stranger = next(word for word in query.lexicon.words.texts if word not in (shown, verb))
    parse = Parse((shown, verb, stranger), (Frame((verb,), ((stranger,), (shown,))),))
    alignment = model.alignment(batch_of(model, [replace(query, parse=parse)]))[0, 0]
    assert alignment[:2].argmax(dim=1).tolist() == [2, 0]
