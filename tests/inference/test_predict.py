"""`momentgraph predict`, then `score`, gives what the `evaluate` stage gave."""

import csv
import json
from contextlib import chdir

import numpy as np
import pytest

from momentgraph.inference.predict import predict_file
from momentgraph.pipeline.scoring import score_file
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.workspace import run_stages

SPLITS = {"train": "ab", "val": "c", "test": ["-d", "e", "missing"]}
SENTENCES = ["=a man opens a door", "a dog, brown, runs", "she drinks tea"]
JOINED = ["other", "clip"]
RUNS = {
    "filmed": (["similarity"], {"videos": "videos", "visual": "clip", "actions": "none", "objects": "none"}),
    "archived": (["similarity", "visa-plus"], {"visual": "given", "objects": "given"}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_clip):
    folder, random = tmp_path_factory.mktemp("predict"), np.random.default_rng(0)
    rows = [
        (video, n, n + 3, sentence, split, 6)
        for split, videos in SPLITS.items()
        for video in videos
        for n, sentence in enumerate(SENTENCES)
    ]
    tables = {
        "rows.csv": [("video", "start", "end", "sentence", "split", "video duration"), *rows],
        "queries.csv": [("video", "sentence"), *((r[0], r[3]) for r in reversed(rows) if r[4] == "test")],
    }
    for name, table in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
    width = json.loads((tiny_clip / "config.json").read_text())["projection_dim"]
    for seed, video in enumerate(["a", "b", "c", "-d", "e"]):
        noise_clip(folder / "videos" / f"{video}.mp4", 6, seed, sound=False)
        for name, columns in (("other", 5), ("clip", width), ("new", 5)):
            (folder / name).mkdir(exist_ok=True)
            np.save(folder / name / video, random.normal(size=(6, columns)).astype(np.float32))
    given = {
        "path": JOINED,
        "trained_on": ["WIT"],
        "text": "clip",
        "step_seconds": 1,
        "objects": ["dog", "cup"],
    }
    for name, (models, entry) in RUNS.items():
        params = {
            "grounding": {"datasets": [name], "models": models},
            "datasets": {name: {"annotations": "rows.csv", **entry}},
            "extractors": {"clip": {"weights": tiny_clip}, "given": {"base": "imported", **given}},
            "models": {"visa-plus": {"epochs": 1, "steps_per_epoch": 2, "batch_size": 4}},
        }
        run_stages(folder, params)
    return folder


def predict(folder, dataset, model, videos=None, features=(), out="out.jsonl"):
    with chdir(folder):
        saved = folder / "data/models" / dataset / model / "seed-0"
        predict_file(folder / "queries.csv", saved, videos and folder / videos, features, folder / out)
    return folder / out


@pytest.mark.parametrize(
    ("dataset", "model", "given"),
    [
        ("filmed", "similarity", {"videos": "videos", "out": "out.csv"}),
        ("archived", "similarity", {"features": JOINED}),
        ("archived", "visa-plus", {"features": JOINED, "out": "out.csv"}),
    ],
)
def test_its_answers_score_as_the_stages_did(folder, dataset, model, given):
    scores, _ = score_file(predict(folder, dataset, model, **given), [folder / "rows.csv"], None, True, True)
    staged = json.loads((folder / "data/scores" / dataset / model / "seed-0/metrics.json").read_text())[
        "test"
    ]
    del staged["shuffled words"]
    assert scores == {"test": {group: pytest.approx(own, abs=1e-4) for group, own in staged.items()}}
    assert (staged["total"]["covered"], staged["total"]["items"]) == (6, 9)
    assert staged["total"]["miou"] > 0


def test_a_submission_keeps_the_order_of_the_queries_and_lists_the_unanswered(folder, capsys):
    lines = predict(folder, "archived", "similarity", features=["new", "clip"]).read_text().splitlines()
    rows = list(map(json.loads, lines))
    assert [(row["vid"], row["query"]) for row in rows[2:4]] == [
        ("missing", SENTENCES[0]),
        ("e", SENTENCES[2]),
    ]
    assert [bool(row["pred_relevant_windows"]) for row in rows] == [False] * 3 + [True] * 6
    said = capsys.readouterr().err
    assert "missing is not in" in said and "is not the archive that the model was trained on" in said


@pytest.mark.parametrize("model", ["similarity", "visa-plus"])
def test_a_video_longer_than_any_in_training_is_answered_to_its_end(folder, tmp_path, model):
    for name in JOINED:
        (tmp_path / name).mkdir()
        rows = np.load(folder / name / "e.npy")
        np.save(tmp_path / name / "e", np.concatenate([rows[:1].repeat(34, axis=0), rows]))
    out = predict(folder, "archived", model, features=[str(tmp_path / name) for name in JOINED])
    spans = [
        span for line in out.read_text().splitlines() for span in json.loads(line)["pred_relevant_windows"]
    ]
    assert 6 < max(end for _, end, _ in spans) <= 40


@pytest.mark.parametrize(
    ("dataset", "given", "said"),
    [
        ("archived", {"features": ["clip"]}, "wide, and the model's visual features"),
        ("archived", {"features": JOINED[::-1]}, "in the order other, clip"),
        ("archived", {"videos": "videos"}, "give --features PATH"),
        ("filmed", {"features": ["clip"]}, "give --videos"),
        ("filmed", {"videos": "other"}, "No video of .*queries.csv can be read"),
        ("filmed", {"videos": "videos", "out": "queries.csv"}, "holds the queries"),
        ("filmed", {"videos": "videos", "out": "out.txt"}, "end its name in .jsonl"),
    ],
)
def test_inputs_that_cannot_fit_the_model_are_refused(folder, dataset, given, said):
    with pytest.raises(InputError, match=said):
        predict(folder, dataset, "similarity", **given)
