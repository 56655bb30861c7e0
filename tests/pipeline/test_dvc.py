"""The real DVC graph, on a small demo and on real clips."""

import csv
import json
import shutil
from copy import copy
from pathlib import Path

import numpy as np
import pytest
import yaml

from momentgraph import score_events, score_grounding
from momentgraph.utils.files import cache_folder
from momentgraph.utils.hashing import file_sha256
from support.workspace import Workspace, measured_rows


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("demo"), {})
    workspace.params["events"]["models"] = ["background", "training-free", "hschg"]
    workspace.params["grounding"] = {
        "datasets": ["demo-grounding"],
        "models": ["constant", "similarity", "visa"],
    }
    workspace.params["models"] = {"hschg": {"epochs": 2, "layers": 1}, "visa": {"epochs": 2, "width": 32}}
    for name in ("demo-events", "demo-grounding"):
        workspace.params["datasets"][name]["demo"] = {"videos": 24}
    workspace.repro()
    return workspace


def test_event_metrics_follow_from_the_csv_and_the_predictions(demo):
    rows = [
        row
        for row in rows_of(demo.folder / "data/demo/demo-events/annotations.csv")
        if row["split"] == "test"
    ]
    videos = sorted({row["video"].removesuffix(".mp4") for row in rows})

    def seconds(events):
        labels = ["-"] * 10
        for event in (event for event in events if event["start"] != "absent"):
            for second in range(int(event["start"] or 0), int(event["end"] or 0)):
                labels[second] = event["label"]
        return labels

    true = np.array([seconds(row for row in rows if row["video"] == f"{video}.mp4") for video in videos])
    assert demo.metrics("demo-events", "background")["test"]["total"]["acc"] == pytest.approx(
        100 * (true == "-").mean()
    )
    for model in ("training-free", "hschg"):
        spans = json.loads(
            (demo.folder / f"data/scores/demo-events/{model}/seed-0/predictions.json").read_text()
        )
        expected = score_events([seconds(spans["test"][video]) for video in videos], true)
        counts = {"items": len(videos), "covered": len(videos)}
        scores = demo.metrics("demo-events", model)["test"]["total"]
        assert {name: scores[name] for name in expected | counts} == pytest.approx(expected | counts)


def test_grounding_metrics_follow_from_the_csv_and_the_predictions(demo):
    rows = rows_of(demo.folder / "data/demo/demo-grounding/annotations.csv")
    true = {
        (row["video"].removesuffix(".mp4"), row["sentence"]): (int(row["start"]), int(row["end"]))
        for row in rows
    }
    for model in ("constant", "similarity", "visa"):
        path = demo.folder / f"data/scores/demo-grounding/{model}/seed-0/predictions.json"
        for split, answers in json.loads(path.read_text()).items():
            pairs = [
                (answer["span"], true[answer["video"], answer["sentence"]]) for answer in answers.values()
            ]
            count = sum(row["split"] == split for row in rows)
            expected = score_grounding(*zip(*pairs, strict=True)) | {"items": count, "covered": count}
            scores = demo.metrics("demo-grounding", model)[split]["total"]
            assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert demo.metrics("demo-grounding", "similarity")["novel_composition"]["total"]["r1_0.5"] >= 75


def test_the_tables_hold_the_scores_and_say_that_the_data_are_generated(demo):
    events, grounding = (
        (demo.folder / f"data/report/{task}.md").read_text() for task in ("events", "grounding")
    )
    miou = demo.metrics("demo-grounding", "visa")["novel_composition"]["total"]["miou"]
    assert measured_rows(grounding, "visa")["novel_composition"]["mIoU"] == f"{miou:.1f}"
    assert f"{miou:.1f}" in (demo.folder / "data/report/index.html").read_text()
    assert "Generated data" in events
    assert "Generated data" in grounding
    assert "pool of unlabelled clips, which held the unseen classes" in events


def test_dvc_lists_validation_before_test(demo):
    header, first, second, *_ = demo.run("dvc", "metrics", "show").splitlines()
    sides = [column.partition(".")[0] == "Validation" for column in header.split()[1:]]
    assert sides[0] and sides == sorted(sides, reverse=True)
    assert [Path(row.split()[0]).name for row in (first, second)] == ["validation.json", "metrics.json"]


def test_only_what_changed_runs_again(demo):
    lock = (demo.folder / "dvc.lock").read_text()
    assert demo.repro(MOMENTGRAPH_WORKERS="5") == {"stamp"}
    assert (demo.folder / "dvc.lock").read_text() == lock
    demo.edit("models/visa/losses.py", '"none").sum(dim=-1)', '"none").sum(dim=-1).square()')
    visa = {f"{stage}-grounding@demo-grounding-visa-0" for stage in ("train", "evaluate")}
    assert demo.repro() == {"stamp", "report", *visa}


@pytest.fixture(scope="module")
def real(tmp_path_factory, shared_data, tiny_imagebind):
    """Its videos, table and weights lie outside it, behind relative paths."""
    tmp_path = tmp_path_factory.mktemp("real")
    (tmp_path / "clips").symlink_to(shared_data / "av_clips")
    checksum = file_sha256(Path(shutil.copy(tiny_imagebind, tmp_path / "imagebind.pth")))
    labels = json.loads((shared_data / "av_clips" / "labels.json").read_text())
    rows = [("video", "start", "end", "label", "split"), ("lost", 0, 5, "electric shaver", "test")]
    for video, entry in labels.items():
        if marks := entry.get("ov_avebench"):
            spans = [(second, second + 1) for second, flag in enumerate(marks["label"]) if flag] or [
                ("absent",) * 2
            ]
            rows += [(video, *span, marks["category"], marks["split"]) for span in spans]
    with (tmp_path / "events.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    workspace = Workspace(
        tmp_path,
        {
            "events": {"datasets": ["av"], "models": ["background", "hschg"]},
            "grounding": {"datasets": [], "models": []},
            "datasets": {"av": {"videos": "../clips", "annotations": "../events.csv"}},
            "extractors": {"imagebind": {"weights": "../imagebind.pth", "sha256": checksum}},
            "models": {},
        },
    )
    workspace.repro()
    workspace.commit()
    return workspace


def test_real_clips_reach_event_scores_with_imagebind(real):
    # The test clips hold 6 and 10 seconds of background, and the lost one is a miss.
    background = real.metrics("av", "background")["test"]["unseen"]
    assert (background["acc"], background["covered"], background["items"]) == (pytest.approx(160 / 3), 2, 3)
    assert real.metrics("av", "hschg")["test"]["total"]["covered"] == 2
    assert "2 of 3" in (real.folder / "data/report/events.md").read_text()


def test_queued_seeds_find_outside_videos_and_encode_nothing(real):
    encoded = cached_features()
    for seed in (1, 2):
        changes = "-S", f"seeds=[{seed}]", "-S", "events.models=[background]"
        real.run("dvc", "exp", "run", "--queue", "--name", f"seed-{seed}", *changes)
    real.run("dvc", "exp", "run", "--run-all")
    before, after = (
        yaml.safe_load(real.run("git", "show", f"{name}:dvc.lock"))
        for name in ("HEAD", revision(real, "seed-2"))
    )
    assert after["stages"]["extract-audio@av"] == before["stages"]["extract-audio@av"]
    assert cached_features() == encoded
    assert (
        json.loads(real.run("dvc", "params", "diff", "--json", "seed-1", "seed-2"))["params.yaml"]["seeds"][
            "new"
        ]
        == "[2]"
    )
    scores = json.loads(real.run("dvc", "metrics", "diff", "--json", "seed-1", "seed-2"))
    for seed, side in ((1, "old"), (2, "new")):
        accuracy = scores[f"data/scores/av/background/seed-{seed}/metrics.json"]["test.unseen.acc"][side]
        assert accuracy == pytest.approx(160 / 3)


def revision(workspace, experiment):
    return workspace.run(
        "git", "for-each-ref", "--format=%(objectname)", f"refs/exps/*/*/{experiment}"
    ).strip()


def cached_features():
    return {file: file.stat().st_mtime_ns for file in (cache_folder() / "features").rglob("*.npz")}


def test_dvc_plots_each_epochs_validation_score(real):
    plots = json.loads(real.run("dvc", "plots", "show", "--json", "--split"))
    (plot,) = plots["data"]["data/curves/av/hschg/seed-0/plots/metrics/validation.tsv"]
    assert "errors" not in plots
    assert len(plot["anchor_definitions"]["<DVC_METRIC_DATA>"]) >= 10


def test_a_clone_pulls_and_evaluates_without_the_weights(real, tmp_path, empty_cache):
    real.run("dvc", "remote", "add", "--local", "--default", "folder", str(tmp_path / "remote"))
    real.run("dvc", "push")
    clone = copy(real)
    clone.folder = tmp_path / "clone"
    real.run("git", "clone", ".", str(clone.folder))
    for name in ("clips", "events.csv"):  # and no imagebind.pth
        (tmp_path / name).symlink_to(real.folder.parent / name)
    clone.run("dvc", "remote", "add", "--local", "--default", "folder", str(tmp_path / "remote"))
    clone.run("dvc", "pull")
    clone.edit("stages/evaluate.py")
    assert clone.repro() == {"stamp", "evaluate-events@av-background-0", "evaluate-events@av-hschg-0"}
    assert clone.metrics("av", "hschg") == real.metrics("av", "hschg")
