"""`visa-plus` learns what words look like, in any streams."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph import score_grounding
from momentgraph.features.stream import Stream
from momentgraph.language.records import Frame, Parse
from momentgraph.models.base import build_model
from momentgraph.models.visa_plus.appearance import FOLDS, PENALTIES, changes, cross_validated_ridge
from momentgraph.models.visa_plus.curves import CURVES, RELATIVE
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.pipeline.plan import find_extractor
from momentgraph.tasks.base import Footage
from momentgraph.training.loop import fit
from momentgraph.utils.intervals import time_grid
from support.examples import WIDTH, WIDTHS, WORDS, batch_of, calibrated, queries, randomise

SOUNDS = np.random.default_rng(3).normal(size=(len(WORDS), 24))


def three_sounds(count, seed, loudness=1):
    """Videos of three sounds, one of which the query names. The picture is noise, without a text side."""
    random, base, examples = np.random.default_rng(seed), queries([12])[0], []
    for number in range(count):
        words, asked, name = random.permutation(len(WORDS))[:3], random.integers(3), f"{seed}-{number}"
        rows = {"visual": np.zeros((12, WIDTH)), "audio": loudness * SOUNDS[words].repeat(4, axis=0)}
        stores = {
            stream: {name: Stream(time_grid(12, 1), np.float32(random.normal(own, 0.5)))}
            for stream, own in rows.items()
        }
        said = (WORDS[words[asked]],)
        own = {"parse": Parse(said, (Frame(said, ()),)), "spans": ((4 * asked, 4 * asked + 4),)}
        examples.append(replace(base, footage=Footage(name, 12, stores), sentence=None, **own))
    return examples


def without_text(examples, **settings):
    model = build_model(VisaPlusSettings(members=1, **settings), WIDTHS | {"sentence": 0, "audio": 24})
    model.calibrate(model.loader(examples))
    return model


@pytest.mark.parametrize(("streams", "least", "most"), [(("visual", "audio"), 95, 100), (("visual",), 0, 60)])
def test_without_a_text_side_it_learns_from_the_streams_that_it_is_given(streams, least, most):
    training, test = three_sounds(160, seed=0), three_sounds(60, seed=1)
    model = without_text(training, streams=streams, epochs=1, learning_rate=0.01)
    fit(model, model.loader(training), lambda: 0, seed=0)
    spans = [answer[0, :2] for answer in model.predict(test)]
    assert least <= score_grounding(spans, [query.spans for query in test])["r1_0.5"] <= most


@torch.no_grad()
def test_training_queries_get_no_credit_for_their_own_videos_noise():
    training = three_sounds(24, seed=0, loudness=0)
    model = without_text(training, streams=("visual", "audio"))
    batch = batch_of(model, training)
    learnt_by_heart, held_out = (
        float(model.inputs(batch, is_trained_on).relative[batch.inside > 0].mean())
        for is_trained_on in (False, True)
    )
    assert learnt_by_heart > 0.3 > 0.15 > abs(held_out)


def test_the_ridge_is_least_squares_with_the_best_penalty_on_other_folds():
    random, folds = np.random.default_rng(0), np.arange(40) % FOLDS
    inputs = random.normal(size=(40, 12))
    weak, strong = (inputs @ random.normal(0, s, (12, 3)) + random.normal(size=(40, 3)) for s in (0.3, 3))

    def ridge(targets, rows, penalty):
        padded = (
            np.vstack([inputs[rows], penalty**0.5 * np.eye(12)]),
            np.vstack([targets[rows], np.zeros((12, 3))]),
        )
        return np.linalg.lstsq(*padded)[0]

    def best_penalty(targets):
        def error(penalty):
            errors = (inputs @ ridge(targets, folds != fold, penalty) - targets for fold in range(FOLDS))
            return sum((own[folds == fold] ** 2).sum() for fold, own in enumerate(errors))

        return min(PENALTIES, key=error)

    def both(rows):
        return np.hstack([ridge(targets, rows, best_penalty(targets)) for targets in (weak, strong)])

    assert best_penalty(weak) > best_penalty(strong)
    weights, held_out = cross_validated_ridge(
        torch.from_numpy(inputs), [torch.from_numpy(weak), torch.from_numpy(strong)], torch.from_numpy(folds)
    )
    np.testing.assert_allclose(weights, both(folds >= 0), atol=1e-6)
    np.testing.assert_allclose(held_out, [both(folds != fold) for fold in range(FOLDS)], atol=1e-6)


def test_the_change_is_a_ramps_slope_whatever_the_padding_holds():
    mask = torch.arange(20)[None] < 15
    change = (changes(mask) @ torch.where(mask, torch.arange(20.0), 99)[..., None])[0, :, 0]
    # Weights of 5, 4, 3, 2 and 1 at distances 0 to 4 have their centre at 20 / 15, on each side.
    np.testing.assert_allclose(change[4:11], 8 / 3, rtol=1e-5)
    np.testing.assert_allclose(change[[0, 14, 15]], [4 / 3, 4 / 3, 0], rtol=1e-5)


@pytest.mark.parametrize(("place", "least", "most"), [(True, 0.9, 1), (False, 0, 0)])
@torch.no_grad()
def test_it_learns_where_each_words_moments_lie_unless_told_not_to(place, least, most):
    def placed(query):
        start = 4 * (WORDS.index(query.parse.words[0]) % 3)
        return replace(query, spans=((start, start + 4),))

    training, test = (list(map(placed, three_sounds(120, seed, loudness=0))) for seed in (0, 1))
    batch = batch_of(model := without_text(training, place=place), test)
    curve = model.inputs(batch).curves.values[..., -1]
    is_marked = (curve > curve.mean(dim=1, keepdim=True)) & (curve == curve.amax(dim=1, keepdim=True))
    assert least <= (is_marked & (batch.inside > 0)).any(dim=1).float().mean() <= most


@torch.no_grad()
def test_beside_pretrained_curves_the_learnt_ones_start_without_a_say():
    examples = queries([10] * 8)
    model = calibrated(VisaPlusSettings(members=1), examples).eval()
    randomise(model.network.members[0].head.by_segment)
    inputs = model.inputs(batch_of(model, examples))
    before = model.network(inputs)
    inputs.curves.values[..., CURVES:] += 1
    assert torch.equal(model.network(inputs), before)
    inputs.curves.values[..., RELATIVE] += 1
    assert not torch.allclose(model.network(inputs), before)


def test_it_needs_a_text_side_only_without_streams():
    i3d = {"visual": find_extractor("i3d", {})}
    assert not VisaPlusSettings().objections(i3d)
    assert VisaPlusSettings(streams=()).objections(i3d)
    assert VisaPlusSettings(similarity=False, streams=("audio",)).inputs == (
        "audio",
        "actions",
        "objects",
        "words",
    )
    for settings in ({"similarity": False, "streams": ()}, {"streams": ("objects",)}):
        with pytest.raises(ValueError, match="streams"):
            VisaPlusSettings(**settings)
