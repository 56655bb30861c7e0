"""Each change must move exactly the stamps of the stages that it affects."""

import shutil
import subprocess
import sys

import pytest

from momentgraph.utils.fingerprints import code_hashes
from support.imagebind_checkpoint import save_random_checkpoint
from support.media import noise_clip
from support.workspace import Workspace

FEATURES = {"extract-visual", "extract-audio", "embed-visual", "embed-audio"}


@pytest.fixture
def workspace(tmp_path, tiny_imagebind):
    noise_clip(tmp_path / "videos" / "a.mp4", 1, seed=0)
    (tmp_path / "a.csv").write_text("video,start,end,label,sentence\na,0,1,dog,a dog barks")
    files = {"videos": tmp_path / "videos", "annotations": tmp_path / "a.csv"}
    params = {
        "events": {"datasets": ["e"], "models": ["background", "hschg", "shallow"]},
        "grounding": {"datasets": ["g"], "models": ["similarity", "visa"]},
        "datasets": {"e": dict(files), "g": dict(files)},
        "extractors": {"imagebind": {"weights": shutil.copy(tiny_imagebind, tmp_path)}},
        "models": {"hschg": {}, "shallow": {"base": "hschg", "layers": 1}},
    }
    return Workspace(tmp_path, params)


def moved_by(workspace, change, **environment):
    before = workspace.stamps()
    change()
    return {name for name, stamp in workspace.stamps(**environment).items() if stamp != before[name]}


def test_a_loss_retrains_only_the_models_that_use_it(workspace):
    expected = {f"e/{stage}-{model}" for stage in ("train", "evaluate") for model in ("hschg", "shallow")}
    assert moved_by(workspace, lambda: workspace.edit("events/losses.py")) == expected


def test_the_decoder_reaches_extraction(workspace):
    expected = {
        "e/extract-visual",
        "e/extract-audio",
        "g/extract-visual",
        "g/extract-actions",
        "g/extract-objects",
    }
    assert moved_by(workspace, lambda: workspace.edit("media/pictures.py")) == expected | {"e/bind", "report"}


def test_weights_replaced_in_place_reach_their_extractor(workspace):
    path = workspace.params["extractors"]["imagebind"]["weights"]
    moved = moved_by(workspace, lambda: save_random_checkpoint(path, full_size=False, seed=1))
    assert moved == {f"e/{name}" for name in FEATURES}


@pytest.mark.parametrize(
    ("section", "entry", "expected"),
    [
        ("extractors", {"detr": {"short_side": 320}}, {"g/extract-objects"}),
        ("extractors", {"xclip": {"actions": ["running"]}}, {"g/extract-actions"}),
        ("models", {"hschg": {"gamma": 0.2}}, {"e/train-hschg", "e/train-shallow"}),
        ("models", {"visa": {"width": 384}}, set()),
    ],
)
def test_a_setting_reaches_what_depends_on_it(workspace, section, entry, expected):
    assert moved_by(workspace, lambda: workspace.params[section].update(entry)) == expected


def test_a_replaced_video_reaches_prepare(workspace, tmp_path):
    assert moved_by(workspace, lambda: noise_clip(tmp_path / "videos" / "a.mp4", 1, seed=1)) == {
        "e/prepare",
        "g/prepare",
    }


def test_placement_reaches_only_the_pages_links(workspace, tmp_path):
    def move_files():
        workspace.params["datasets"]["e"]["videos"] = shutil.copytree(
            tmp_path / "videos", tmp_path / "elsewhere"
        )
        weights = workspace.params["extractors"]["imagebind"]
        weights["weights"] = shutil.move(weights["weights"], tmp_path / "moved.pth")

    assert moved_by(
        workspace, move_files, MOMENTGRAPH_WORKERS="7", MOMENTGRAPH_CACHE=str(tmp_path / "cache")
    ) == {"report"}


def test_stamping_loads_no_heavy_library():
    script = (
        "import sys, momentgraph.stages.stamp; print(*{'torch', 'spacy', 'av', 'dvc'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_code_hashes_follow_relative_and_late_imports(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    sources = {
        "__init__": "",
        "a": "def f():\n from . import b",
        "b": "import json, mine.c",
        "c": "",
        "d": "",
    }
    for name, source in sources.items():
        (tmp_path / "mine" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert list(code_hashes("mine.a:Class")) == ["mine.a", "mine.b", "mine.c"]


def test_stamping_removes_what_a_killed_stage_was_writing_and_nothing_else(workspace):
    left, own = (workspace.folder / "data" / name / ".a.partial" for name in ("scores/clips", "mine"))
    for file in (left, own):
        file.parent.mkdir(parents=True)
        file.touch()
    workspace.stamps()
    assert (left.exists(), own.exists()) == (False, True)
