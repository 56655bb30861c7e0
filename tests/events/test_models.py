from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, layer_norm, normalize

from momentgraph.datasets.records import Event
from momentgraph.models.base import build_model
from momentgraph.models.baselines.fine_tuned import class_scores
from momentgraph.models.baselines.settings import BackgroundSettings, FineTunedSettings, TrainingFreeSettings
from momentgraph.models.hschg.graph import GraphLayer, ModalityNodes
from momentgraph.models.hschg.lorentz import entailment_cost
from momentgraph.models.hschg.settings import HschgReleasedSettings, HschgSettings
from momentgraph.tasks.events.examples import ClipExample, Prompts, scored_segments, segment_targets
from support.examples import WIDTH, WIDTHS, batch_of, class_ids, clips, randomise, trained


def showing(heard, seen):
    """A clip whose rows are the prompts of two classes, or with 2 that of the background."""
    text = np.eye(3, dtype=np.float32)
    streams = {"audio": text[heard], "visual": text[seen]}
    return ClipExample(streams, Prompts(dict.fromkeys(streams, text), text[:2]))


def cosine(first, second):
    return cosine_similarity(first, second, dim=0)


def softmax_sum(rows, own, neighbours, weight=lambda similarity: 1):
    if not neighbours:
        return torch.zeros(WIDTH)
    similarities = torch.stack([cosine(own, rows[j]) for j in neighbours])
    shares = zip(similarities.softmax(0), similarities, neighbours, strict=True)
    return sum(alpha * weight(similarity) * rows[j] for alpha, similarity, j in shares)


def layer_by_the_equations(layer, segments, videos, settings, scale):
    """Eq. 3 to 19, one node at a time."""
    branches, steps = [layer.audio, layer.visual], range(len(segments[0]))

    def step_weight(s):
        return 0 if s < settings.tau_1 else settings.w_1 if s < settings.tau_2 else settings.w_2

    def temporal(branch, h, i):
        near = [
            j
            for j in steps
            if 0 < abs(i - j) <= settings.temporal_window and cosine(h[i], h[j]) >= settings.tau
        ]
        kinds = near, [j for j in near if j < i], [j for j in near if j > i]
        return branch.segment_norm(h[i] + branch.feed(sum(softmax_sum(h, h[i], kind) for kind in kinds) / 3))

    tilde = [[temporal(branch, h, i) for i in steps] for branch, h in zip(branches, segments, strict=True)]
    w_a, w_v = layer.audio.context, layer.visual.context
    contexts = w_a(videos[0]) + w_a(videos[1]), w_v(videos[1]) + w_a(videos[0])
    results = []
    for branch, own, other, context, video in zip(
        branches, tilde, tilde[::-1], contexts, videos, strict=True
    ):
        rows = []
        for i in steps:
            m = softmax_sum(
                other, own[i], [j for j in steps if abs(i - j) <= settings.alignment_radius], step_weight
            )
            fused = branch.segment_norm(own[i] + scale * branch.gate(torch.cat([own[i], m])).sigmoid() * m)
            rows.append(branch.segment_norm(fused + settings.gamma * context))
        rows = torch.stack(rows)
        pooled = (branch.pooling_score(rows).softmax(0) * branch.pooling(rows)).sum(0)
        results += [rows, branch.video_norm(video + pooled)]
    return results


@pytest.mark.parametrize("radius", [0, 1])
def test_a_graph_layer_follows_the_equations(radius):
    settings = HschgSettings(alignment_radius=radius)
    layer = randomise(GraphLayer(WIDTH, 0.6, settings), 0.15)
    segments, videos = torch.randn(2, 12, WIDTH) + 0.9 * torch.randn(WIDTH), torch.randn(2, WIDTH)
    nodes = [ModalityNodes(rows[None], video[None]) for rows, video in zip(segments, videos, strict=True)]
    ours = [part[0] for modality in layer(*nodes, torch.ones(1, 12, dtype=torch.bool)) for part in modality]
    torch.testing.assert_close(ours, layer_by_the_equations(layer, segments, videos, settings, 0.6))


def test_the_temporal_layer_has_the_benchmarks_size():
    model = build_model(FineTunedSettings(), {"audio": 1024, "visual": 1024})
    assert sum(parameter.numel() for parameter in model.parameters()) == 4_209_152


def test_the_temporal_layer_follows_its_formula():
    layer = randomise(build_model(FineTunedSettings(), WIDTHS), 0.05).audio_layer
    x = torch.randn(5, WIDTH)
    query, key, value = layer.query_key_value(x).split(256, dim=1)
    norm = layer.attention_norm
    u = layer_norm(x + layer.merge((query @ key.T / 16).softmax(1) @ value), [WIDTH], norm.weight, norm.bias)
    torch.testing.assert_close(
        layer(x[None], torch.ones(1, 5, dtype=torch.bool))[0], layer.feed_norm(u + layer.feed(u))
    )


def test_class_scores():
    audio = torch.tensor([0.9, 0.1, -0.5, 0.0], requires_grad=True)
    scores = class_scores(audio, torch.tensor([0.4, 0.9, 0.5, 0.3]))
    assert scores.tolist() == pytest.approx([1, 0.5, 0, 0], abs=2e-4)
    assert torch.autograd.grad(scores.sum(), audio)[0].isfinite().all()


def test_each_loss_term_equals_its_equation():
    model = randomise(build_model(HschgSettings(layers=1, cross_entailment=0.3), WIDTHS), 0.1)
    batch = clips([6, 9, 4])
    batch[2] = replace(batch[2], targets=np.zeros((4, 4), bool))
    prompts, drift = batch[0].prompts, model.entailment.drift
    w = torch.eye(WIDTH) + 0.1 * drift / drift.norm()

    def lift(x, radius):
        return radius * normalize(w @ torch.as_tensor(x), dim=0)

    segment, intra, cross = [], 0, 0
    for clip in batch:
        audio, visual = model.nodes(alone := batch_of(model, [clip]))
        logits = model.scores(*model.encode(alone), alone)[0] / 0.1
        segment += [-logits[t].log_softmax(0)[label] for t, label in enumerate(class_ids(clip.targets))]
        inside = np.flatnonzero(clip.targets.any(axis=1))
        for nodes in (audio, visual) if len(inside) else ():
            label, video = clip.targets[inside[0]].argmax(), lift(nodes.video[0], model.settings.video_radius)
            cross += entailment_cost(lift(prompts.whole_video[label], model.settings.text_radius), video)
            for t in inside:
                child = lift(nodes.segments[0, t], 1.5)
                intra += entailment_cost(video, child) / len(inside)
                cross += entailment_cost(
                    lift(prompts.by_stream["visual"][label], model.settings.text_radius), child
                ) / len(inside)
    expected = [torch.stack(segment).mean(), 0.1 * intra / 3, 0.3 * cross / 3]
    torch.testing.assert_close(list(model.losses(batch_of(model, batch)).values()), expected)


def test_a_batch_without_events_has_finite_gradients_and_no_entailment():
    model = build_model(HschgSettings(), WIDTHS)
    losses = model.losses(
        batch_of(model, [replace(clip, targets=np.zeros_like(clip.targets)) for clip in clips([1, 5])])
    )
    sum(losses.values()).backward()
    assert losses["intra_entailment"] == losses["cross_entailment"] == 0
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("settings", [FineTunedSettings(), HschgSettings(alignment_radius=1)])
def test_a_clip_does_not_depend_on_its_batch_or_its_labels(settings):
    model, batch = randomise(build_model(settings, WIDTHS), 0.1), clips([4, 11])
    alone = [replace(batch[0], targets=None)]
    torch.testing.assert_close(
        model.encode(batch_of(model, batch))[0][0, :4],
        model.encode(batch_of(model, alone))[0][0],
        atol=1e-4,
        rtol=0,
    )
    assert np.array_equal(model.predict(batch)[0] > 0, model.predict(alone)[0] > 0)


@pytest.mark.parametrize(
    ("step", "silencing"), [("mdte", {"tau": 2}), ("dtgm", {"tau_1": 2}), ("bsc", {"gamma": 0})]
)
def test_a_step_that_is_switched_off_passes_nothing_and_has_no_weights(step, silencing):
    whole, cut = (
        build_model(HschgSettings(layers=2, zero_start=False, **s), WIDTHS).eval()
        for s in (silencing, {step: False})
    )
    unused = cut.load_state_dict(whole.state_dict(), strict=False).unexpected_keys
    expected = {
        "mdte": {"feed"},
        "dtgm": {"gate"},
        "bsc": {"context", "pooling_score", "pooling", "video_norm"},
    }
    assert {key.split(".")[3] for key in unused} == expected[step]
    # Fresh norms change nothing that is already normalised.
    batch = batch_of(cut, clips([7]))
    torch.testing.assert_close(cut.encode(batch), whole.encode(batch), atol=1e-3, rtol=0)


def test_the_released_recipe_freezes_its_baseline_and_bounds_a_correction_that_starts_at_zero():
    settings, examples = HschgReleasedSettings(layers=1, learning_rate=0.1, batch_size=2), clips([6] * 16)
    first, both = (trained(settings.model_copy(update={"epochs": n}), examples).eval() for n in (1, 2))
    base = first.baseline.temporal(batch := batch_of(first, examples))
    torch.testing.assert_close(first.encode(batch), base, atol=0, rtol=0)
    torch.testing.assert_close(both.baseline.temporal(batch), base, atol=0, rtol=0)
    for corrected, own in zip(both.encode(batch), base, strict=True):
        share = (corrected - own).abs() / own.square().mean(dim=-1, keepdim=True).sqrt()
        assert 0.1 < share.max() < 0.2 + 1e-5


def test_an_untrained_graph_sends_no_random_messages():
    model = build_model(HschgSettings(dtgm=False), WIDTHS).eval()
    batch = batch_of(model, clips([7]))
    torch.testing.assert_close(model.encode(batch), model.temporal(batch), atol=1e-3, rtol=0)


def test_the_cosine_control_pulls_on_direction_alone():
    model, (clip,) = build_model(HschgSettings(layers=1, penalty="cosine"), WIDTHS).eval(), clips([6])
    inside, batch = np.flatnonzero(clip.targets.any(axis=1)), batch_of(model, [clip])
    costs = [1 - cosine(n.video[0], n.segments[0, t]) for n in model.nodes(batch) for t in inside]
    torch.testing.assert_close(model.losses(batch)["intra_entailment"], 0.1 * sum(costs) / len(inside))


def test_the_share_of_edges_that_pass_each_threshold():
    layer, x, y = GraphLayer(2, 1.0, HschgSettings(mdte=False)), [1.0, 0.0], [0.0, 1.0]
    audio, visual = (
        ModalityNodes(torch.tensor([rows]), None) for rows in ([x, x, y, x, x], [x, y, [3.0, 1.0], y, x])
    )
    real = torch.tensor([[True] * 4 + [False]])
    # The four real seconds have cosines 1, 0, 0.32 and 0.
    assert layer.edge_shares(audio, visual, real) == {"cross_tau_1": 0.5, "cross_tau_2": 0.25}
    # Of the pairs 01, 02, 12, 13 and 23, the sound agrees in 01 and 13, and the picture in 02 and 13.
    shares = GraphLayer(2, 1.0, HschgSettings(dtgm=False)).edge_shares(audio, visual, real)
    assert shares == pytest.approx({"audio_tau": 0.4, "visual_tau": 0.4})


@pytest.mark.parametrize(
    ("heard", "seen", "expected"),
    [([0, 1, 1, 1], [0, 1, 1, 0], [0, 0, 0, 2]), ([2, 1, 1], [2, 1, 1], [2, 2, 2]), ([0, 1], [1, 0], [2, 2])],
)
def test_the_official_rule_gives_a_video_the_class_of_its_first_agreement(heard, seen, expected):
    clip = showing(heard, seen)
    assert (
        class_ids(build_model(TrainingFreeSettings(rule="official"), {}).predict([clip])[0]).tolist()
        == expected
    )


def test_long_videos_are_predicted_a_few_at_a_time():
    model = build_model(FineTunedSettings(), WIDTHS)
    assert [len(batch.mask) for batch in model.loader(clips([10] * 40))] == [32, 8]
    assert [len(batch.mask) for batch in model.loader(clips([10, 1900, 10]))] == [2, 1]


def test_baselines():
    clip = showing([0, 0, 1, 2], [0, 1, 1, 2])
    assert class_ids(build_model(TrainingFreeSettings(), {}).predict([clip])[0]).tolist() == [0, 2, 1, 2]
    assert class_ids(build_model(BackgroundSettings(), {}).predict([clip])[0]).tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([("a", 1, 3)], "-aa-"),
        ([("a", 0.5, 2.4)], "aa--"),
        ([("a", 0, 1.3), ("b", 1.3, 4)], "abbb"),
        ([("a", 2.1, 2.2)], "--a-"),
        ([("a", 0, 1.3), ("a", 1.0, 1.3)], "a---"),
        ([], "----"),
    ],
)
def test_spans_become_segment_labels(events, expected):
    events = [Event(label, (start, end)) for label, start, end in events]
    assert (
        "".join("ab-"[i] for i in class_ids(segment_targets(events, scored_segments(4.02, 1), ["a", "b"])))
        == expected
    )
