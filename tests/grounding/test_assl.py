import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph.models.base import build_model
from momentgraph.models.catalogue import VARIANTS
from momentgraph.models.common.graphs import join
from momentgraph.models.visa.losses import adaptation_loss, soft_margin, structure_divergence
from momentgraph.models.visa.settings import VisaAsslSettings, VisaSettings
from momentgraph.pipeline.plan import find_model
from momentgraph.tasks.grounding.batches import Nodes
from support.dense_graphs import make_dense
from support.examples import WIDTH, WIDTHS, batch_of, calibrated, queries, randomise, trained

SMALL = {"width": WIDTH, "heads": 2}
TERMS = {"regression", "attention", "divergence", "masked_labels", "consistency", "adaptation"}


def random_model(**settings):
    return randomise(build_model(VisaAsslSettings(**SMALL, **settings), WIDTHS), 0.1)


def seeded_losses(model, examples):
    torch.manual_seed(1)
    return model.losses(batch_of(model, examples))


def test_the_soft_margin_follows_its_curve():
    # Two real rows whose best alignments average to the overlap, and one of padding.
    alignment = torch.tensor(
        [[[z + d, 0], [0, z - d], [1, 0]] for z, d in [(0, 0), (0.25, 0.1), (0.5, 0.2), (1, 0)]]
    )
    margins = soft_margin(alignment, torch.tensor([[True, True, False]] * 4), margin=0.4, curve=10)
    assert margins.tolist() == pytest.approx([0, 0.4 * (10**0.25 - 1) / 9, 0.09610, 0.4], abs=1e-5)


def test_the_adaptation_loss_is_two_hinges_on_cosines():
    def graphs(*degrees):
        """Two nodes whose mean points at each angle, and one of padding."""
        means = torch.tensor([[math.cos(math.radians(d)), math.sin(math.radians(d))] for d in degrees])
        states = torch.stack([3 * means + 1, 3 * means - 1, torch.full_like(means, 9)], dim=1)
        return Nodes(states, torch.tensor([[True, True, False]] * len(degrees)))

    # S(M0, H0) = 1/2, S(M1, H1) = 0, S(M1, H0) = sqrt(3)/2 and S(M0, H1) = -1. The third has no negative.
    allowed = torch.tensor([[0, 1, 0], [1, 0, 0], [0, 0, 0]]).bool()
    loss = adaptation_loss(graphs(0, 90, 10), graphs(60, 180, 200), torch.tensor([0.4, 0.1, 0.3]), allowed)
    assert float(loss) == pytest.approx(((0.4 - 0.5 + 3**0.5 / 2) + (0.1 + 3**0.5 / 2)) / 3)


def test_structure_consistency_is_a_divergence_from_the_sharpened_target():
    torch.manual_seed(0)
    online, target = torch.randn(2, 2, 6, 4)
    real, masked = torch.arange(6) < torch.tensor([[6], [4]]), torch.zeros(2, 6, dtype=torch.bool)
    masked[0, [1, 4]] = masked[1, 2] = True
    expected = []
    for video, node in masked.nonzero().tolist():
        others = [j for j in range(6) if j != node and real[video, j]]
        ours, theirs = (
            np.exp([float(s[video, node] @ s[video, j]) / 2 for j in others]) for s in (online, target)
        )
        sharpened = (theirs / theirs.sum()) ** 2
        sharpened /= sharpened.sum()
        expected.append((sharpened * np.log(sharpened / (ours / ours.sum()))).sum())
    loss = structure_divergence(Nodes(online, real), target, masked, temperature=0.5)
    assert float(loss) == pytest.approx(np.mean(expected), rel=1e-5)


@torch.no_grad()
def test_the_masked_pass_hides_words_from_the_online_network_alone():
    model, (query,) = random_model(), queries([4])
    batch = batch_of(model, [query])
    mask = [torch.zeros_like(level.mask) for level in batch.labels.values()]
    mask[0][0, 1, 0] = mask[1][0, 2, 1] = True
    actions, objects = model.embed_labels(model.labels(batch))
    actions.states[0, 1, 0] = objects.states[0, 2, 1] = model.video_encoder.embed(model.mask_vector)[0]
    online = model.video_levels([actions, objects], model.embed_clips(batch))
    # With 3 action and 5 object slots in a segment. The second label of every row is the verb.
    verb = int(query.footage.stream("objects").labels[0, 1])
    first = int(batch.labels["actions"].classes[batch.labels["actions"].rows[0, 1, 0]])
    logits = model.label_heads[0](online[1].states[0, 3]), model.label_heads[1](online[2].states[0, 11])
    entropies = [row.logsumexp(0) - row[label] for row, label in zip(logits, (first, verb), strict=True)]
    terms = model.masked_losses(batch, mask)
    assert float(terms["masked_labels"]) == pytest.approx(float(sum(entropies)) / 2)
    plain = build_model(VisaSettings(**SMALL), WIDTHS).eval()
    plain.load_state_dict(model.target.state_dict(), strict=False)
    clean = join(*plain.encode(batch).video).states
    rows = torch.isin(torch.arange(clean.shape[1]), torch.tensor([4 + 3, 4 + 9 + 11]))[None]
    assert float(terms["consistency"]) == pytest.approx(
        float(structure_divergence(join(*online), clean, rows, 0.5))
    )


def test_a_mask_takes_its_share_of_the_real_nodes_and_at_least_one():
    model = random_model(mask_rate=0.1)
    batch = batch_of(model, queries([40, 1]))
    real = torch.cat([level.mask for level in batch.labels.values()], dim=2)
    mask = torch.cat(model.draw_mask(batch), dim=2)
    assert mask.sum(dim=(1, 2)).tolist() == [round(0.1 * int(real[0].sum())), 1]
    assert not (mask & ~real).any()


def test_the_target_starts_as_a_copy_and_then_trails_without_gradients_or_dropout():
    model = calibrated(VisaAsslSettings(**SMALL, aligned_start=True), queries([8] * 4))
    start = {name: value.clone() for name, value in model.target.state_dict().items()}
    torch.testing.assert_close(start, {name: model.state_dict()[name] for name in start})
    with torch.no_grad():
        for parameter in model.learnt_parameters():
            parameter.add_(2)
    model.after_step()
    model.after_step()
    for name, parameter in model.target.named_parameters():
        torch.testing.assert_close(parameter, start[name] + 2 * (1 - 0.995**2))
        assert not parameter.requires_grad
    assert not any(module.training for module in model.train().target.modules())


def test_the_same_video_or_sentence_is_no_negative():
    model, (first, second) = random_model(margin=2, soft_margin=False), queries([8, 9])
    assert seeded_losses(model, [first, second])["adaptation"] > 0
    for change in ({"footage": first.footage}, {"parse": first.parse}):
        assert seeded_losses(model, [first, replace(second, **change)])["adaptation"] == 0


def test_every_parameter_learns():
    model = random_model(margin=4)
    sum(seeded_losses(model, queries([9, 12, 7, 20] * 3)).values()).backward()
    idle = [name for name, p in model.named_parameters() if p.requires_grad and not p.grad.abs().sum() > 0]
    assert idle == []


@pytest.mark.parametrize(
    ("variant", "lost"),
    [
        ("no-masked-labels", {"masked_labels"}),
        ("no-consistency", {"consistency"}),
        ("no-ssm", {"masked_labels", "consistency"}),
        ("no-adaptation", {"adaptation"}),
    ],
)
def test_a_variant_drops_its_terms(variant, lost):
    model = build_model(find_model(f"visa-assl-{variant}", {"visa-assl": SMALL}), WIDTHS)
    assert set(seeded_losses(model, queries([8, 9]))) == TERMS - lost


def test_every_variant_trains_to_other_weights():
    weights = set()
    for name in ["visa-assl", *(name for name in VARIANTS if name.startswith("visa-assl"))]:
        settings = find_model(name, {"visa-assl": SMALL | {"epochs": 2, "layers": 1, "learning_rate": 0.01}})
        model = trained(settings, queries([6, 8, 5]))
        weights.add(model.visual_context.merge.weight.detach().numpy().tobytes())
    assert len(weights) == 8


def test_blocks_give_the_losses_and_gradients_of_dense_masks():
    batch, results = queries([9, 3, 14]), []
    for model in (random_model(), make_dense(random_model())):
        terms = seeded_losses(model, batch)
        sum(terms.values()).backward()
        results.append((terms, [parameter.grad for parameter in model.learnt_parameters()]))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("span_from", ["votes", "spread"])
def test_it_trains_in_mixed_precision(span_from):
    model, batch = random_model(span_from=span_from), queries([9, 3, 14])
    with torch.autocast("cpu", torch.bfloat16):
        reduced, answers = seeded_losses(model, batch), model.predict(batch)
    sum(reduced.values()).backward()
    torch.testing.assert_close(reduced, seeded_losses(model, batch), atol=0.05, rtol=0.05, check_dtype=False)
    np.testing.assert_allclose(answers, model.predict(batch), atol=0.3)


def test_recomputing_large_layers_changes_no_gradient(monkeypatch):
    batch, gradients = queries([9, 3, 14]), []
    for most in (2**22, 0):
        monkeypatch.setattr("momentgraph.models.visa.layers.MOST_KEPT_STATES", most)
        model = random_model().train()
        sum(seeded_losses(model, batch).values()).backward()
        gradients.append([parameter.grad for parameter in model.learnt_parameters()])
    torch.testing.assert_close(*gradients)
