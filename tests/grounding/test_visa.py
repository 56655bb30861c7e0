from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph import score_grounding
from momentgraph.features.stream import Stream
from momentgraph.language.records import Frame, Parse
from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import ConstantSettings, SimilaritySettings
from momentgraph.models.common.similarity import ranked_runs
from momentgraph.models.visa.layers import RelationalConvolution, VisualContext
from momentgraph.models.visa.likelihood import Graphs, spread_span
from momentgraph.models.visa.losses import alignment_divergence, regression_errors
from momentgraph.models.visa.settings import VisaSettings
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.batches import Nodes
from momentgraph.utils.intervals import time_grid
from support.examples import WIDTH, WIDTHS, batch_of, calibrated, queries, randomise, trained
from support.uniform import make_uniform

SMALL = VisaSettings(width=WIDTH, heads=2)
POOLED = VisaSettings(width=WIDTH, heads=2, span_from="mean")


def test_block_convolution_equals_one_dense_graph():
    layer = randomise(RelationalConvolution(WIDTH, dropout=0))
    states, real = torch.randn(1, 3, 5, WIDTH), torch.ones(1, 3, 5, dtype=torch.bool)
    real[0, 1, 3:] = real[0, 2, 0] = False
    ours = layer(Nodes(states[:, :, :2], real[:, :, :2]), Nodes(states[:, :, 2:], real[:, :, 2:]))
    nodes = [(group, slot < 2, states[0, group, slot]) for group, slot in real[0].nonzero().tolist()]
    joins = {
        layer.action_action: lambda a, b: a[1] and b[1],
        layer.action_object: lambda a, b: a[0] == b[0] and a[1] != b[1],
        layer.object_object: lambda a, b: a[0] == b[0] and not a[1] and not b[1],
    }
    expected = []
    for node in nodes:
        total = node[2]
        for relation, joined in joins.items():
            if others := [other[2] for other in nodes if other is not node and joined(node, other)]:
                scores = relation.compare(torch.stack(others)) @ relation.compare(node[2]) / WIDTH**0.5
                total = total + scores.softmax(0) @ relation.send(torch.stack(others))
        expected.append(layer.norm(total))
    torch.testing.assert_close(
        torch.cat([level.states for level in ours], dim=2)[real], torch.stack(expected)
    )


def test_visual_context_follows_its_formula():
    layer = randomise(VisualContext(WIDTH))
    node, clips = torch.randn(WIDTH), torch.randn(3, WIDTH)
    w_g = torch.cat([layer.gate_node.weight, layer.gate_segment.weight, layer.gate_clip.weight], dim=1)
    gated = [(w_g @ torch.cat([node, clips.mean(0), f]) + layer.gate_node.bias).sigmoid() * f for f in clips]
    expected = layer.norm(layer.merge(torch.cat([node, torch.stack(gated).amax(0)])))
    ours = layer([Nodes(node.view(1, 1, 1, -1), torch.ones(1, 1, 1))], clips[None, None])[0]
    torch.testing.assert_close(ours.states.flatten(), expected)


def test_loss_terms():
    # An error of 0.02 is quadratic, 0.02^2 / (2 * 0.05); one of 0.3 is linear, 0.3 - 0.025.
    loss = regression_errors(torch.tensor([[0.12, 0.5]]), torch.tensor([[0.1, 0.8]]), beta=0.05)
    assert float(loss) == pytest.approx(0.004 + 0.275)
    q, p = torch.tensor([[[0.5, 0.5], [0.9, 0.1]]]), torch.tensor([[[0.25, 0.75], [0.1, 0.9]]])
    divergence = alignment_divergence(q.log(), p.log(), torch.tensor([[True, False]]))
    assert float(divergence) == pytest.approx(0.5 * np.log(2) + 0.5 * np.log(2 / 3))


@pytest.mark.parametrize("settings", [SMALL, POOLED], ids=lambda settings: settings.span_from)
def test_the_posterior_sees_the_span_and_every_parameter_learns(settings):
    model, batch = randomise(build_model(settings, WIDTHS), 0.1), queries([9, 12, 7, 20] * 3)
    losses = model.losses(batch_of(model, batch))
    moved = batch_of(model, [replace(query, spans=((0, 1),)) for query in batch])
    assert losses["divergence"] != model.losses(moved)["divergence"]
    sum(losses.values()).backward()
    assert [name for name, parameter in model.named_parameters() if not parameter.grad.abs().sum() > 0] == []


@pytest.mark.parametrize("frame", [Frame((), (("word1", "word2"),)), Frame(("word1",), ()), Frame((), ())])
def test_a_query_without_a_verb_or_arguments_has_a_finite_loss(frame):
    query = replace(queries([8])[0], parse=Parse(("word1", "word2"), (frame,)))
    model = build_model(SMALL, WIDTHS)
    assert all(loss.isfinite() for loss in model.losses(batch_of(model, [query])).values())


def test_sentence_nodes_are_sums_of_word_vectors():
    (query,) = queries([8])
    frames = Frame(("word0",), (("word1", "word2"), ("word3",))), Frame((), ())
    batch = batch_of(build_model(SMALL, WIDTHS), [replace(query, parse=Parse(("word0", "word1"), frames))])
    words = query.lexicon.words.vectors
    np.testing.assert_allclose(batch.predicates.states[0, :, 0], [words[0], words[:2].mean(0)])
    np.testing.assert_allclose(batch.arguments.states[0, 0], [words[1] + words[2], words[3]])
    assert batch.arguments.mask[0].tolist() == [[True, True], [False, False]]


def test_streams_join_segments_by_overlap_and_long_videos_are_pooled():
    frames = Stream(time_grid(8, 1), np.arange(8, dtype=np.float32)[:, None])
    labels = Stream(time_grid(8, 3), np.float32([[0.9], [0.5], [0.9]]), np.int32([[7], [2], [4]]))
    footage = Footage("v", 8, {"visual": {"v": frames}, "actions": {"v": labels}, "objects": {"v": labels}})
    model = build_model(VisaSettings(width=WIDTH, max_segments=2), WIDTHS)
    batch = batch_of(model, [replace(queries([8])[0], footage=footage)])
    assert batch.shares[0].tolist() == [[0, 0.5], [0.5, 1]]
    assert batch.clips["visual"][0, ..., 0].tolist() == [[0.5, 2.5], [4.5, 6.5]]
    actions = batch.labels["actions"]
    assert actions.classes[actions.rows].where(actions.mask, -1)[0].tolist() == [[7, 2, -1], [4, 2, -1]]


@pytest.mark.parametrize(
    ("scores", "run"),
    [([0, 0, 1, 1, 0, 1, 1, 0, 0, 0, 0, 0], (2, 6)), ([1, 0, 0], (0, 0)), ([3, 3, 3], (0, 2))],
)
def test_the_best_run_bridges_a_short_dip(scores, run):
    assert ranked_runs(np.array(scores, float), np.ones(len(scores)))[0][:2] == run


def test_baselines():
    batch = [replace(query, spans=((2.0, 6.0),)) for query in queries([10, 10])]
    constant = calibrated(ConstantSettings(), batch)
    assert constant.predict(queries([50]))[0][0, :2].tolist() == pytest.approx([10, 30])
    query = queries([10])[0]
    assert build_model(SimilaritySettings(), {}).predict([query])[0][0, :2].tolist() == list(query.spans[0])


def test_the_spread_of_an_even_attention_is_its_span():
    times = torch.from_numpy(time_grid(1, 0.1)).float()[None]
    weights = torch.tensor([[[0, 0, 0.25, 0.25, 0.25, 0.25, 0, 0, 0, 0]]])
    assert spread_span(weights, times)[0].tolist() == pytest.approx([0.2, 0.6])


def test_an_aligned_start_finds_the_sentences_words_before_any_training():
    test, scores = queries([20] * 40, seed=1), []
    for aligned in (False, True):
        model = calibrated(
            VisaSettings(width=WIDTH, heads=2, span_from="spread", aligned_start=aligned), queries([20] * 40)
        )
        scores.append(
            score_grounding([a[0, :2] for a in model.predict(test)], [q.spans for q in test])["r1_0.5"]
        )
    assert scores[0] < 25 and scores[1] > 75


@torch.no_grad()
def test_reordered_products_equal_their_formulas():
    model = randomise(build_model(POOLED, WIDTHS))
    video, words = (Nodes(torch.randn(1, n, WIDTH), torch.ones(1, n, dtype=torch.bool)) for n in (7, 3))
    for layer, own, other in ((model.into_video, video, words), (model.into_language, words, video)):
        weights = (layer.to_query(own.states) @ layer.to_key(other.states).mT / WIDTH**0.5).softmax(-1)
        gate = layer.gate(own.states).sigmoid()
        torch.testing.assert_close(
            layer(own, other).states, (1 - gate) * own.states + gate * (weights @ other.states)
        )
    layer, inside = model.correspondence, torch.arange(7)[None] < 2
    prior = layer.prior_video(video.states) @ layer.prior_words(words.states).mT
    moment = layer.posterior_moment(video.states[0, :2].mean(0))
    posterior = (moment * video.states) @ layer.posterior_words(words.states).mT
    torch.testing.assert_close(layer.prior(video, words), (prior / WIDTH**0.5).log_softmax(-1))
    torch.testing.assert_close(
        layer.posterior(video, words, inside), (posterior / WIDTH**0.5).log_softmax(-1)
    )


@torch.no_grad()
def test_the_pooled_likelihood_follows_its_formula():
    layer = randomise(build_model(POOLED, WIDTHS)).likelihood
    segments, video, words = (
        Nodes(torch.randn(1, n, WIDTH), torch.ones(1, n, dtype=torch.bool)) for n in (4, 7, 3)
    )
    times, z = torch.from_numpy(time_grid(1, 0.25)).float()[None], torch.randn(1, 7, 3).softmax(-1)
    joint = layer.joint(torch.cat([video.states, z @ words.states], dim=-1))
    x = layer.norm(segments.states + layer.read(segments.states, joint, joint)[0])[0]
    a = (layer.to_key(x) @ layer.to_query(words.states[0].mean(0)) / WIDTH**0.5).softmax(0)
    expected = ((a @ times[0]).logit(0.02) + layer.regress(a @ x)).sigmoid().sort().values
    torch.testing.assert_close(layer(Graphs(segments, times, video, words), z)[0], expected)


@torch.no_grad()
def test_the_posterior_matches_the_nodes_inside_the_moment_and_no_others():
    layer = randomise(build_model(SMALL, WIDTHS)).correspondence
    video = Nodes(torch.randn(1, 5, WIDTH), torch.ones(1, 5, dtype=torch.bool))
    words = Nodes(torch.randn(1, 3, WIDTH), torch.tensor([[True, True, False]]))
    seen, said = video.states[0], words.states[0, :2]
    scores = layer.prior_video(seen) @ layer.prior_words(said).T / WIDTH**0.5
    prior = layer.prior(video, words)[0].exp()
    torch.testing.assert_close(prior[:, [0, 1, 3]], torch.cat([scores, layer.unmatched(seen)], 1).softmax(1))
    scores += (layer.posterior_moment(seen[:2].mean(0)) * seen) @ layer.posterior_words(said).T / WIDTH**0.5
    expected = torch.zeros(5, 4)
    expected[:2, :2], expected[2:, 3] = scores[:2].softmax(1), 1
    torch.testing.assert_close(layer.posterior(video, words, torch.arange(5)[None] < 2)[0].exp(), expected)


def test_the_sentence_reaches_the_answer_only_through_z():
    model, (first, second) = randomise(build_model(SMALL, WIDTHS)), queries([12, 12])
    asked = [first, replace(first, parse=second.parse)]
    assert not np.allclose(*model.predict(asked), atol=1e-3)
    np.testing.assert_allclose(*make_uniform(model).predict(asked), atol=1e-4)


def test_votes_are_trained_inside_the_moment_and_the_best_supported_one_answers(monkeypatch):
    layer, mask = build_model(SMALL, WIDTHS).likelihood, torch.ones(1, 4, dtype=torch.bool)
    graphs = Graphs(Nodes(None, mask), torch.from_numpy(time_grid(1, 0.25)).float()[None], None, None)
    votes = torch.tensor([[[0, 0.2], [0.5, 0.9], [0.5, 1], [0.6, 1]]])
    attention = torch.tensor([[0.4, 0.1, 0.3, 0.2]])
    monkeypatch.setattr(layer, "vote", lambda *_: (votes, attention.log()))
    assert layer(graphs, None).tolist() == [[0.5, 1]]  # 0.1 * 0.8 + 0.3 + 0.2 * 0.8 is more than 0.4
    # A third of this moment lies in the third segment, and the rest in the fourth.
    losses = layer.losses(graphs, None, torch.tensor([[0.625, 1]]), beta=0)
    assert float(losses["attention"]) == pytest.approx(-(np.log(0.3) + 2 * np.log(0.2)) / 3)
    assert float(losses["regression"]) == pytest.approx(5 * (0.125 + 2 * 0.025) / 3, abs=1e-6)


@torch.no_grad()
def matched_inside_and_outside(model, examples):
    batch = batch_of(model, examples)
    matched = model.eval().alignment(batch).sum(dim=-1)[..., 0]
    return matched[batch.inside == 1].mean(), matched[batch.inside == 0].mean()


def test_a_trained_z_marks_the_moment():
    settings = VisaSettings(width=32, heads=2, layers=1, epochs=15, learning_rate=3e-3, dropout=0)
    model = trained(settings, queries([10] * 128))
    inside, outside = matched_inside_and_outside(model, queries([10] * 32, seed=1))
    assert inside > 3 * outside


def test_an_epoch_takes_every_query_once_in_batches_of_similar_lengths():
    lengths = list(range(1, 22))
    loader = build_model(SMALL, WIDTHS).loader(queries(lengths))
    batches = [batch.durations.tolist() for batch in loader.shuffled(4, None)]
    assert sorted(batches) == [lengths[first : first + 4] for first in range(0, 21, 4)] != batches
