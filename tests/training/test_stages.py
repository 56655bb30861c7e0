import json

import pytest

from momentgraph import score_events
from momentgraph.models import events as model
from momentgraph.pipeline import layout
from momentgraph.splits.records import Splits
from momentgraph.stages import evaluate
from momentgraph.training import checkpoint
from momentgraph.utils.files import cache_folder, read_json, remove, write_json
from support.examples import class_ids, clips
from tests.training.simulated_workspace import CLASSES, simulated_plan, train_stage

LENGTHS = [6] * 40


def test_one_evaluation_gives_seen_unseen_and_total_by_split_at_any_batch_size(in_workspace, monkeypatch):
    plan, run = simulated_plan("hschg-plus", LENGTHS), layout.Run("sim", "hschg-plus", 0)
    plan.drawn_seed = lambda name: None
    true = {f"v{number}": class_ids(clip.targets) for number, clip in enumerate(clips(LENGTHS))}
    members = read_json(layout.splits("sim"), Splits).members
    members["train"] = [name for name in members["train"] if true[name][0] != 0]
    write_json(layout.splits("sim"), Splits("given", members))
    train_stage(plan)

    def evaluated(batch_size):
        monkeypatch.setattr(model, "PREDICTION_BATCH", batch_size)
        evaluate.run(plan, run.model, "0")
        return json.loads(run.metrics.read_text())

    metrics = evaluated(32)
    assert metrics == evaluated(3) == evaluated(1)
    predicted = {name: [len(CLASSES)] * 6 for name in members["test"]}
    for name, spans in json.loads(run.predictions.read_text())["test"].items():
        for span in spans:
            for second in range(int(span["start"]), int(span["end"])):
                predicted[name][second] = CLASSES.index(span["label"])
    unseen = [name for name in predicted if true[name][0] == 0]
    groups = {"seen": sorted(predicted.keys() - unseen), "unseen": unseen, "total": list(predicted)}
    assert list(metrics) == ["test"]
    for group, names in groups.items():
        expected = score_events([predicted[name] for name in names], [true[name] for name in names])
        expected |= dict.fromkeys(("items", "covered"), len(names))
        assert {key: metrics["test"][group][key] for key in expected} == pytest.approx(expected)


def test_pruning_the_cache_during_a_save_costs_nothing(in_workspace, monkeypatch):
    plan, save = simulated_plan("fine-tuned"), checkpoint.torch.save
    expected = train_stage(plan)
    monkeypatch.setattr(checkpoint, "SAVING_SHARE", float("inf"))
    monkeypatch.setattr(
        checkpoint.torch, "save", lambda *both: remove(cache_folder() / "training") or save(*both)
    )
    assert train_stage(plan) == expected
