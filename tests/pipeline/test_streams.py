"""Streams with open names, and another attempt at files that were out of reach."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from momentgraph.cli.main import stage
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.models.catalogue import MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.loading import load_plans
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.workspace import CHECKOUT, Workspace, write_params

CHEAP = "support.cheap_plugin:Cheap"


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arrays").mkdir()
    for seed, name in enumerate("ab"):
        noise_clip(tmp_path / "videos" / f"{name}.mp4", 2, seed=seed)
        np.save(tmp_path / "arrays" / f"{name}.npy", np.full((2, 5), seed, np.float32))
    (tmp_path / "a.csv").write_text("video,start,end,sentence\na,0,1,a dog barks\nb,0,1,a cat sits")
    dataset = {"videos": tmp_path / "videos", "annotations": tmp_path / "a.csv", "visual": CHEAP}
    return {
        "events": {"datasets": [], "models": []},
        "grounding": {"datasets": ["g"], "models": ["similarity"]},
        "datasets": {"g": dataset},
        "extractors": {"archive": {"base": "imported", "path": "arrays", "trained_on": ["other"]}},
    }


def run(params, *lines):
    write_params(Path(), params)
    for name, *arguments in map(str.split, lines):
        stage(name, arguments)


def reads(monkeypatch, *streams):
    monkeypatch.setattr(MODELS["similarity"], "inputs", ("visual", "sentence", *streams))


def test_a_grounding_set_has_sound_and_further_streams_where_a_model_reads_them(params, monkeypatch):
    reads(monkeypatch, "audio", "motion", "frames")
    params["datasets"]["g"] |= {
        "audio": CHEAP,
        "streams": {"motion": "archive", "frames": CHEAP, "unread": "clap"},
    }
    lines = [f"{name} g {group}" for name in ("extract", "embed") for group in ("audio", "streams")]
    run(params, "stamp", "prepare g", *lines)
    names = ("audio", "motion", "frames")
    stores = [StreamStore(layout.features("g", name)) for name in names]
    assert [(store.index.role, store.width) for store in stores] == [
        ("audio", 16),
        ("visual", 5),
        ("visual", 16),
    ]
    assert [len(TextTable.load(layout.text("g", name)).vectors) > 0 for name in names] == [True, False, True]
    assert not layout.features("g", "unread").exists()


def test_a_further_stream_hears_if_its_extractor_cannot_see(params, monkeypatch):
    reads(monkeypatch, "sound")
    params["datasets"]["g"]["streams"] = {"sound": "clap"}
    run(params)
    assert load_plans()["g"].role_of("sound") == "audio"


@pytest.mark.parametrize(
    ("stream", "streams", "message"),
    [
        ("motion", {}, "similarity reads motion, which this data set lacks"),
        ("audio", {}, "add `audio: EXTRACTOR`"),
        ("motion", {"motion": "detr"}, "detr gives no vectors for motion"),
        ("motion", {"motion": "bound-audio"}, "bound-audio can only be"),
    ],
)
def test_a_stream_that_cannot_be_had_is_refused(params, monkeypatch, stream, streams, message):
    reads(monkeypatch, stream)
    params["datasets"]["g"]["streams"] = streams
    with pytest.raises(InputError, match=message):
        run(params, "stamp")


@contextmanager
def out_of_reach(path):
    away = path.rename(path.parents[1] / "away")
    yield
    away.rename(path)


def attempt(params, name):
    run(params, "stamp")
    return json.loads(layout.stamp("g", name).read_text())["attempt"]


def test_dvc_tries_a_video_again_once_and_a_broken_one_never(params, tmp_path):
    params["datasets"]["g"]["visual"] = "cheap:Cheap"
    workspace, target = Workspace(tmp_path, params), "extract-grounding@g-visual"
    shutil.copy(CHECKOUT / "support" / "cheap_plugin.py", workspace.folder / "cheap.py")
    (tmp_path / "videos" / "broken.mp4").write_text("no video")
    (tmp_path / "a.csv").write_text((tmp_path / "a.csv").read_text() + "\nbroken,0,1,a bird sings")

    def stored():
        return sorted(StreamStore(workspace.folder / layout.features("g", "visual")).index.videos)

    workspace.repro("prepare-grounding@g")
    with out_of_reach(tmp_path / "videos" / "b.mp4"):
        workspace.repro("--single-item", target)
    assert stored() == ["a"]
    assert (workspace.repro(target), stored()) == ({"stamp", target}, ["a", "b"])
    assert (workspace.repro(target), stored()) == ({"stamp"}, ["a", "b"])


def test_a_video_that_was_an_empty_placeholder_for_a_while_is_tried_again(params, tmp_path):
    run(params, "stamp", "prepare g")
    with out_of_reach(path := tmp_path / "videos" / "b.mp4"):
        path.touch()
        run(params, "extract g visual")
    assert (second := attempt(params, "extract-visual"))
    run(params, "extract g visual")
    assert attempt(params, "extract-visual") == second


def test_an_array_out_of_reach_is_imported_again_and_a_damaged_one_is_not(params, tmp_path):
    params["datasets"]["g"]["visual"], params["grounding"]["models"] = "archive", ["constant"]
    run(params, "stamp", "prepare g")
    with out_of_reach(tmp_path / "arrays" / "b.npy"):
        run(params, "extract g visual")
    assert attempt(params, "extract-visual")
    (tmp_path / "arrays" / "b.npy").write_text("damaged")
    second = attempt(params, "extract-visual")
    run(params, "extract g visual")
    assert attempt(params, "extract-visual") == second


def test_a_pool_clip_out_of_reach_binds_again(params, tmp_path):
    for seed in (2, 3):
        noise_clip(tmp_path / "pool" / f"{seed}.mp4", 2, seed=seed)
    (tmp_path / "a.csv").write_text("video,start,end,label\na,0,1,dog\nb,0,1,cat")
    params["events"], params["grounding"] = {"datasets": ["g"], "models": []}, params["events"]
    params["datasets"]["g"] |= {"audio": "bound-audio", "pool": "pool"}
    run(params, "stamp", "prepare g")
    with out_of_reach(tmp_path / "pool" / "3.mp4"):
        run(params, "bind g")
    assert (second := attempt(params, "bind"))
    run(params, "bind g")
    assert attempt(params, "bind") == second


def test_a_video_out_of_reach_during_prepare_is_tried_again_and_a_broken_one_is_not(params, tmp_path):
    run(params, "stamp")
    with out_of_reach(tmp_path / "videos" / "b.mp4"):
        run(params, "prepare g")
    assert attempt(params, "prepare")
    (tmp_path / "videos" / "b.mp4").write_text("damaged")
    second = attempt(params, "prepare")
    run(params, "prepare g")
    assert attempt(params, "prepare") == second
