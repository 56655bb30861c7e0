from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph import score_grounding
from momentgraph.extractors.settings import Identity
from momentgraph.models.base import build_model
from momentgraph.models.hschg.settings import HschgSettings
from momentgraph.models.hschg_plus.settings import HschgPlusSettings
from momentgraph.models.visa.settings import VisaSettings
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from momentgraph.training.loop import fit
from momentgraph.utils.errors import InputError
from support.examples import WIDTHS, batch_of, calibrated, clips, event_avg, queries, trained

HSCHG = HschgSettings(layers=1, epochs=3, learning_rate=3e-3)
IDENTITY = Identity("xclip", 1, "weights", {"step_seconds": 1.0}, "space")
PROVENANCE = Provenance({"visual": IDENTITY}, {"parser": {"name": "spacy"}})


def test_hschg_learns_simulated_events():
    model, test = trained(HSCHG.model_copy(update={"epochs": 15}), clips([8] * 96)), clips([8] * 40, seed=1)
    assert event_avg(model, test) > 90


def test_visa_learns_simulated_queries():
    settings = VisaSettings(width=32, heads=2, layers=1, epochs=25, learning_rate=3e-3, dropout=0)
    model, test = trained(settings, queries([10] * 384)), queries([10] * 60, seed=1)
    # A span is 30% of its video, so no constant interval reaches half of them.
    assert (
        score_grounding([spans[0, :2] for spans in model.predict(test)], [query.spans for query in test])[
            "r1_0.5"
        ]
        > 75
    )


def test_the_best_validation_epoch_is_kept_and_a_seed_repeats():
    scores = iter([1, 5, 2])
    best = trained(HSCHG, clips([6] * 40), lambda _: next(scores)).state_dict()
    two_epochs = HSCHG.model_copy(update={"epochs": 2})
    torch.testing.assert_close(best, trained(two_epochs, clips([6] * 40)).state_dict(), atol=0, rtol=0)
    other = trained(two_epochs, clips([6] * 40), seed=1).state_dict()
    assert not torch.equal(best["audio_layer.merge.weight"], other["audio_layer.merge.weight"])


@pytest.mark.parametrize("settings", [HSCHG, VisaSettings(width=16, heads=2, layers=1)])
def test_how_often_validation_runs_changes_no_weight(settings):
    examples = (clips if settings.task == "events" else queries)([6] * 8)

    def final_weights(interval):
        epochs = iter(range(1, 7))

        def validate(model):
            if (epoch := next(epochs)) % interval == 0:
                model.predict(examples)
                torch.rand(100)  # as a sampling decoder would
            return epoch

        return trained(settings.model_copy(update={"epochs": 6}), examples, validate).state_dict()

    torch.testing.assert_close(final_weights(1), final_weights(5), atol=0, rtol=0)


def test_each_loss_term_and_the_curvature_are_logged():
    settings, examples, records = (
        HschgSettings(layers=1, epochs=1, curvature=0.7, video_radius=1),
        clips([6] * 4),
        [],
    )
    settings = settings.model_copy(update={"mixed_precision": False})
    model = build_model(settings, WIDTHS)
    torch.manual_seed(0)
    expected = model.losses(batch_of(model, [examples[index] for index in torch.randperm(4)]))
    fit(model, model.loader(examples), lambda: 0, 0, records.append)
    assert records[0]["curvature"] == 0.7
    for term in ("segment", "intra_entailment", "cross_entailment"):
        assert records[0][f"loss_{term}"] == expected[term].item() > 0


class Killed(Exception):
    pass


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("settings", [HSCHG, HschgPlusSettings(epochs=3, steps_per_epoch=3)])
def test_a_killed_run_goes_on_and_ends_with_the_same_weights_and_curves(
    tmp_path, monkeypatch, settings, damaged
):
    monkeypatch.setattr("momentgraph.training.checkpoint.SAVING_SHARE", float("inf"))
    examples, checkpoint, validations = clips([6] * 40), tmp_path / "run.pt", []

    def validate(model):
        validations.append(model)
        return sum(float(parameter.sum()) for parameter in model.parameters())

    def run(log, path):
        model = calibrated(settings, examples)
        fit(model, model.loader(examples), lambda: validate(model), 0, log, path)
        return model.state_dict()

    def kill(record):
        raise Killed

    undisturbed, resumed = [], []
    expected = run(undisturbed.append, None)
    with pytest.raises(Killed):
        run(kill, checkpoint)
    if damaged:
        content = bytearray(checkpoint.read_bytes())
        content[len(content) // 2 : len(content) // 2 + 200] = b"\x7f" * 200
        checkpoint.write_bytes(content)
    validations.clear()
    torch.testing.assert_close(run(resumed.append, checkpoint), expected, atol=0, rtol=0)
    assert resumed == undisturbed
    assert len(validations) == (3 if damaged else 2)


def test_an_epoch_of_fixed_steps_goes_round_the_examples():
    settings, sizes = HschgPlusSettings(epochs=1, steps_per_epoch=5, batch_size=4), []
    model = calibrated(settings, examples := clips([6] * 6))
    model.graph.register_forward_hook(lambda module, inputs, output: sizes.append(len(output)))
    fit(model, model.loader(examples), lambda: 0, seed=0)
    assert sizes == [4, 2, 4, 2, 4]


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="diverged in epoch 1"):
        trained(
            HSCHG,
            [
                replace(clip, streams={n: own * np.nan for n, own in clip.streams.items()})
                for clip in clips([4])
            ],
        )


def test_a_model_folder_gives_back_the_model_and_refuses_other_inputs(tmp_path):
    model, folder = trained(HSCHG, clips([6] * 8)), tmp_path / "model"
    save_model(folder, model, 0, PROVENANCE, InferenceSettings(6, 6, {}, {}))
    (saved := ModelFolder(folder)).require(PROVENANCE)
    torch.testing.assert_close(saved.load().state_dict(), model.state_dict())
    with pytest.raises(InputError, match="trained on visual features from xclip"):
        saved.require(replace(PROVENANCE, features={"visual": replace(IDENTITY, weights="other")}))
    with pytest.raises(InputError, match=r"trained with .*spacy"):
        saved.require(replace(PROVENANCE, language={"parser": {"name": "srl-bert"}}))
