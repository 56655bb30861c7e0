"""The train stage without its DVCLive curves, and the evaluate stage."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from momentgraph.models.base import build_model
from momentgraph.pipeline import layout
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.training import checkpoint_path, fit_run
from momentgraph.stages import evaluate
from momentgraph.tasks.loading import FeatureCache
from momentgraph.training.folder import InferenceSettings, ModelFolder, save_model
from momentgraph.utils.devices import pick_device
from support.examples import batch_of
from tests.training.simulated_workspace import SMALL, contents, simulated_plan

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

PLENTY = 2**30


class Killed(Exception):
    pass


@pytest.fixture(params=SMALL)
def plan(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return simulated_plan(request.param, (5, 10, 14, 30) * 24)


def train(plan, after_epoch=lambda: None):
    """The model folder's bytes, and the curves."""
    (run,), records = plan.runs, []
    inputs = Inputs(plan)
    model = fit_run(inputs, run, lambda record: records.append(record) or after_epoch())
    assert model.anchor.is_cuda
    save_model(
        run.model_folder, model, run.seed, inputs.provenance(model.settings), InferenceSettings(9, 30, {}, {})
    )
    checkpoint_path(plan, run).unlink(missing_ok=True)
    return contents(run.model_folder), records


def test_training_repeats_bit_for_bit_wherever_features_lie_and_after_a_kill(plan, monkeypatch):
    def kill():
        raise Killed

    monkeypatch.setattr("momentgraph.training.checkpoint.SAVING_SHARE", float("inf"))
    expected = train(plan)
    assert train(plan) == expected
    with pytest.raises(Killed):
        train(plan, kill)
    assert checkpoint_path(plan, plan.runs[0]).exists()
    assert train(plan) == expected
    for rooms in ((0, PLENTY), (20_000, 20_000), (0, 0)):
        monkeypatch.setattr(FeatureCache, "for_training", lambda device, rooms=rooms: FeatureCache(*rooms))
        assert train(plan) == expected


def test_features_stay_on_the_gpu(plan, monkeypatch):
    cache, inputs, kept = FeatureCache.for_training(pick_device()), Inputs(plan), set()
    monkeypatch.setattr(FeatureCache, "for_training", lambda device: cache)
    fit_run(inputs, plan.runs[0], lambda record: kept.update(video.is_cuda for video in cache.kept.values()))
    assert kept == {True}


def test_losses_and_gradients_agree_with_the_cpu(plan):
    """Without dropout and ASSL's mask, for which the two devices draw different numbers."""
    settings, task = plan.model(plan.model_names[0]), Inputs(plan).task
    settings = settings.model_copy(update={"mask_rate": 1.0})
    model, examples, sides = build_model(settings, task.widths).eval(), task.training_examples(), []
    model.calibrate(model.loader(examples))
    for own in (deepcopy(model).to(pick_device()), model):
        torch.manual_seed(0)
        losses = torch.stack(list(own.losses(batch_of(own, examples[:16])).values()))
        losses.sum().backward()
        gradients = [weight.grad.flatten() for weight in own.parameters() if weight.grad is not None]
        sides.append((losses.detach().cpu(), torch.cat(gradients).cpu()))
    (losses, gradients), (expected_losses, expected_gradients) = sides
    torch.testing.assert_close(losses, expected_losses, rtol=1e-3, atol=1e-4)
    assert (gradients - expected_gradients).norm() <= 0.02 * expected_gradients.norm()


def test_evaluation_repeats_bit_for_bit_and_agrees_with_the_cpu(plan):
    (run,), _ = plan.runs, train(plan)
    written = []
    for _ in range(2):
        evaluate.run(plan, run.model, "0")
        written.append(contents(layout.SCORES))
    assert written[0] == written[1] != {}
    inputs = Inputs(plan)
    examples = list(inputs.task.examples("test").values())
    model = ModelFolder(run.model_folder).load()
    answers = model.predict(examples), model.to(pick_device()).predict(examples)
    if plan.task == "grounding":  # the least likely spans are near ties, which rounding may reorder
        answers = [[answer[0] for answer in side] for side in answers]
    assert np.isclose(*map(np.concatenate, answers), atol=1e-3).mean() >= 0.95
