"""Each change must move exactly the stamps of the stages that it affects."""

import ast
import shutil
import subprocess
import sys

import pytest

from momentgraph.utils.fingerprints import PLUMBING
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
    assert moved_by(workspace, lambda: workspace.edit("models/hschg/losses.py")) == expected


def test_comments_docstrings_and_layout_move_no_stamp_and_no_cache_key(workspace):
    def rewrite():
        for file in workspace.package.rglob("*.py"):
            tree = ast.parse(file.read_bytes())
            for node in ast.walk(tree):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                    node.body[0].value.value = "Other words."
            file.write_text(f"# A comment.\n{ast.unparse(tree)}\n", encoding="utf-8")

    key = encoding_code(workspace)
    assert moved_by(workspace, rewrite) == set()
    assert encoding_code(workspace) == key


def encoding_code(workspace):
    """The code that a video's cache key covers."""
    modules = "momentgraph.features.runner", "momentgraph.extractors.imagebind"
    script = f"from momentgraph.utils.fingerprints import code_hashes; print(code_hashes(*{modules}))"
    return workspace.run("python", "-c", script)


def edit_all(workspace, *patterns):
    for pattern in patterns:
        files = list(workspace.package.glob(pattern))
        assert files, pattern
        for file in files:
            workspace.edit(file)


def test_plumbing_and_a_new_extractor_move_no_stamp_and_no_cache_key(workspace):
    def change():
        edit_all(workspace, *(f"{module.replace('.', '/')}.py" for module in PLUMBING))
        workspace.edit(
            "extractors/catalogue.py",
            "\ndef extractor_kind",
            '\nEXTRACTORS["new"] = ClipSettings\ndef extractor_kind',
        )

    key = encoding_code(workspace)
    assert moved_by(workspace, change) == set()
    assert encoding_code(workspace) == key


def test_metrics_and_reports_reach_evaluation_and_no_training(workspace):
    moved = moved_by(workspace, lambda: edit_all(workspace, "metrics/*.py", "report/*.py", "web/*.py"))
    assert {"e/evaluate-hschg", "g/evaluate-visa", "g/blind", "report"} <= moved
    assert not [name for name in moved if "/train-" in name or "/extract-" in name]


def test_logic_among_the_settings_reaches_its_own_stage(workspace):
    moved = moved_by(
        workspace, lambda: workspace.edit("splits/settings.py", "total * share", "total + share")
    )
    assert moved - {"report"} == {"e/split", "g/split"}


def test_logic_in_the_plan_reaches_the_stages_and_no_cache_key(workspace):
    key = encoding_code(workspace)
    moved = moved_by(workspace, lambda: workspace.edit("pipeline/plan.py"))
    assert {"e/split", "e/extract-visual", "g/train-visa"} <= moved
    assert encoding_code(workspace) == key


@pytest.mark.parametrize(("task", "trained"), [("events", "e/train-hschg"), ("grounding", "g/train-visa")])
def test_one_tasks_code_is_no_part_of_the_others_stamps(workspace, task, trained):
    moved = moved_by(workspace, lambda: edit_all(workspace, f"tasks/{task}/*.py", f"models/{task}.py"))
    assert trained in moved
    assert {name[:2] for name in moved - {"report"}} == {trained[:2]}


def test_a_plug_in_and_its_helper_reach_only_their_own_stages(workspace):
    model = "import helper\nfrom momentgraph.models.hschg.model import Hschg\nclass Mine(Hschg): pass"
    (workspace.folder / "mine.py").write_text(model)
    (helper := workspace.folder / "helper.py").write_text("WEIGHT = 1")
    workspace.params["models"]["mine"] = {"base": "mine:Mine"}
    workspace.params["events"]["models"].append("mine")
    assert moved_by(workspace, lambda: helper.write_text("WEIGHT = 2")) == {"e/train-mine", "e/evaluate-mine"}


def test_a_plug_in_reader_reaches_prepare(workspace):
    source = "from momentgraph.datasets.table import Table\nclass Mine(Table):\n    edition = {}"
    (reader := workspace.folder / "reader.py").write_text(source.format(1))
    workspace.params["datasets"]["g"]["format"] = "reader:Mine"
    assert moved_by(workspace, lambda: reader.write_text(source.format(2))) == {"g/prepare"}


def test_the_decoder_reaches_extraction(workspace):
    expected = {
        "e/extract-visual",
        "e/extract-audio",
        "g/extract-visual",
        "g/extract-actions",
        "g/extract-objects",
    }
    assert moved_by(workspace, lambda: workspace.edit("media/pictures.py")) == expected | {"report"}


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


def test_stamping_removes_what_a_killed_stage_was_writing_and_nothing_else(workspace):
    left, own = (workspace.folder / "data" / name / ".a.partial" for name in ("scores/clips", "mine"))
    for file in (left, own):
        file.parent.mkdir(parents=True)
        file.touch()
    workspace.stamps()
    assert (left.exists(), own.exists()) == (False, True)
