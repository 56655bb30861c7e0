import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from momentgraph.cli.main import app, stage
from momentgraph.datasets.records import Dataset
from momentgraph.features.stream import TextTable
from momentgraph.pipeline import layout
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.loading import load_plans
from momentgraph.pipeline.workspace import EDITION
from momentgraph.stages import prepare
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json
from momentgraph.utils.hashing import digest
from support.media import noise_clip
from support.workspace import CHECKOUT, measured_rows, run_stages

VIDEOS = 'my "clips": #1 é'


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def footage(tmp_path, monkeypatch):
    """Call it with a table's last column and any more rows, for the options that name it and the videos."""
    monkeypatch.chdir(tmp_path)
    for seed in range(4):
        noise_clip(tmp_path / VIDEOS / "day" / f"00{seed}.mp4", 2, seed)

    def options(column="sentence", *rows):
        lines = [f"video,start,end,{column}", *(f"00{number},0,1,dog" for number in range(4)), *rows]
        Path("a.csv").write_text("\n".join(lines))
        return "--videos", VIDEOS, "--annotations", "a.csv"

    return options


def test_check_lists_every_problem_at_once_by_row(footage):
    Path(VIDEOS, "empty.mp4").touch()
    noise_clip(Path(VIDEOS, "spare.mp4"), 1, seed=9)
    done = command(
        "check", *footage("sentence", "gone,soon,1,", "empty,0,1,a", "000,1,9,b", "gone,0,1,c"), "--json"
    )
    findings = json.loads(done.stdout)
    assert findings["errors"] == [
        "a.csv row 6: start is 'soon'; write seconds, such as 12.5, or 1:02:03.5",
        "a.csv row 6: the sentence is empty",
    ]
    assert findings["problems"] == [
        "a.csv row 6, 9: gone has no file",
        "a.csv row 7: empty.mp4 cannot be decoded: the file is empty",
        "a.csv row 8: span 1 to 9 s reaches outside 000; clipped to 1 to 2 s",
    ]
    assert (done.exit_code, findings["videos"], findings["unannotated"]) == (1, 4, ["spare.mp4"])


def test_check_finds_a_copy_on_both_sides_of_the_split(footage):
    options = footage()
    assert command("check", *options).exit_code == 0
    shutil.copy(Path(VIDEOS, "day", "000.mp4"), Path(VIDEOS, "copy.mp4"))
    Path("a.csv").write_text("video,start,end,label,split\n000,0,1,a,train\n001,0,1,a,val\ncopy,0,1,a,test")
    assert "000 in train and copy in test" in command("check", *options).stdout


@pytest.mark.parametrize(("column", "task"), [("Caption", "grounding"), ("Label", "events")])
def test_init_selects_the_task_and_points_at_the_videos(footage, tmp_path, monkeypatch, column, task):
    command("init", "work", *footage(column))
    assert max(map(len, contents(Path("work")).values())) == (CHECKOUT / "dvc.yaml").stat().st_size
    assert Path("work/dvc.yaml").read_text() == (CHECKOUT / "dvc.yaml").read_text()
    monkeypatch.chdir("work")
    (plan,) = load_plans().values()
    assert (plan.task, plan.videos, plan.annotations()) == (task, tmp_path / VIDEOS, [tmp_path / "a.csv"])


def test_five_videos_and_a_table_reach_scores_with_the_starting_params(footage, tiny_siglip2, tiny_detr):
    noise_clip(Path(VIDEOS, "day", "004.mp4"), 2, seed=4)
    command("init", "work", *footage("sentence", "004,0,1,dog"))
    params = yaml.safe_load(Path("work/params.yaml").read_text())
    # The same models, only smaller and sooner done.
    params["extractors"] = {
        "siglip2": {"weights": tiny_siglip2, "actions": ["running"]},
        "detr": {"weights": tiny_detr, "short_side": 64},
    }
    run_stages(Path("work"), params | {"models": {"visa-plus": {"epochs": 1, "steps_per_epoch": 2}}})
    for model in ("similarity", "visa-plus"):
        scores = Path("work/data/scores/footage", model, "seed-0")
        (answer,) = json.loads((scores / "predictions.json").read_text())["test"].values()
        (start, end), total = (
            answer["span"],
            json.loads((scores / "metrics.json").read_text())["test"]["total"],
        )
        assert (total["covered"], total["items"]) == (1, 1)
        assert total["miou"] == pytest.approx(100 * max(0, min(end, 1) - start) / max(end, 1))


@pytest.fixture
def features(tmp_path, monkeypatch):
    """Two archives of five videos, 3 and 16 wide with four rows each, and a table without durations."""
    monkeypatch.chdir(tmp_path)
    for name, width in {"motion": 3, "frames": 16}.items():
        Path(name, "day").mkdir(parents=True)
        for number in range(5):
            np.save(f"{name}/day/{number}.mp4.npy", np.random.default_rng(number).normal(size=(4, width)))
    Path("a.csv").write_text(
        "video,start,end,sentence\n" + "".join(f"{n},0,2,a dog runs\n" for n in range(5))
    )
    return "--annotations", "a.csv", "--features", "motion"


def test_check_takes_features_or_the_annotations_alone(features):
    assert command("check", *features[:2]).exit_code == 0
    assert "`--step`" in command("check", *features).stdout
    Path("motion/day/3.mp4.npy").unlink()
    findings = json.loads(command("check", *features, "--step", 1.5, "--json").stdout)
    assert (findings["errors"], findings["problems"]) == ([], ["a.csv row 5: 3 is not in motion"])
    assert (findings["videos"], findings["seconds"]) == (4, 4 * 4 * 1.5)


def test_features_alone_reach_a_table_with_the_starting_params(features):
    command("init", "work", *features, "--step", 1)
    params = yaml.safe_load(Path("work/params.yaml").read_text())
    run_stages(Path("work"), params | {"models": {"visa-plus": {"epochs": 1, "steps_per_epoch": 2}}})
    rows = measured_rows(Path("work/data/report/grounding.md").read_text(), "whole-video")
    assert (rows["test"]["Covered"], float(rows["test"]["mIoU"].strip("*"))) == ("1 of 1", 50)


def test_one_of_two_joined_archives_shares_the_texts_space(features, tiny_clip, monkeypatch):
    command("init", "work", *features, "--features", "frames", "--step", 1, "--text", "clip")
    params = yaml.safe_load(Path("work/params.yaml").read_text())
    params["grounding"]["models"], params["extractors"]["clip"] = ["similarity"], {"weights": tiny_clip}
    run_stages(Path("work"), params)
    frames = np.load("frames/day/0.mp4.npy")
    monkeypatch.chdir("work")
    inputs = Inputs(load_plans()["footage"])
    (text,) = TextTable.load(layout.text("footage", "visual"))[["a dog runs"]]
    products = inputs.stores["visual"]["0"].values @ inputs.texts["visual"][["a dog runs"]][0]
    assert products == pytest.approx(frames @ text / np.linalg.norm(frames, axis=1), abs=1e-3)


def test_events_start_on_features_with_a_text_side(features, tiny_clip):
    Path("a.csv").write_text(Path("a.csv").read_text().replace("sentence", "label"))
    options = (*features[:3], "frames", "--step", 1)
    with pytest.raises(InputError, match="--text"):
        command("init", "work", *options)
    command("init", "work", *options, "--text", "clip")
    params = yaml.safe_load(Path("work/params.yaml").read_text())
    params["extractors"]["clip"], params["models"] = {"weights": tiny_clip}, {"hschg-plus": {"epochs": 1}}
    run_stages(Path("work"), params)
    total = read_json(Path("work/data/scores/footage/background/seed-0/metrics.json"), dict)["test"]["total"]
    assert (total["covered"], total["acc"]) == (1, 50)  # two of four seconds are background


def test_the_manuals_reader_runs_as_printed(footage, monkeypatch):
    manual = (CHECKOUT / "docs/extending.md").read_text()
    Path("my_reader.py").write_text(re.search(r"```python\n(# my_reader\.py\n.*?)```", manual, re.DOTALL)[1])
    Path("moments.txt").write_text("".join(f"00{number}.mp4 | 0.5-2 | a dog runs\n" for number in range(4)))
    Path(VIDEOS).rename("clips")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    options = re.search(r"momentgraph check (.*my_reader.*)", manual)[1].split()
    assert command("check", *options).exit_code == 0
    command("init", ".", *options)
    prepare.run(load_plans()["footage"])
    queries = read_json(layout.annotations("footage"), Dataset).queries
    assert [(query.sentence, query.spans) for query in queries] == [("a dog runs", ((0.5, 2),))] * 4


def test_check_needs_no_cache_that_it_can_write_to(footage, monkeypatch):
    options = footage()
    monkeypatch.setenv(
        "MOMENTGRAPH_CACHE", str(Path("a.csv/cache").absolute())
    )  # even root cannot write there
    assert "No problems" in command("check", *options).stdout


def test_init_keeps_videos_inside_the_workspace_out_of_git(footage):
    shutil.copy(Path(VIDEOS, "day", "000.mp4"), Path(VIDEOS, "no extension [1]"))
    command("init", ".", *footage())
    new = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split()
    assert new == [
        ".dvc/.gitignore",
        ".dvc/config",
        ".gitignore",
        "a.csv",
        "data/.gitignore",
        "dvc.yaml",
        "params.yaml",
    ]


@pytest.mark.parametrize("mine", ["params.yaml", "dvc.yaml", "data/models/mine.pt"])
def test_init_neither_overwrites_a_file_nor_lets_a_stage_do_so(footage, mine):
    Path("work", mine).parent.mkdir(parents=True)
    Path("work", mine).write_text("mine")
    with pytest.raises(InputError, match=mine.removesuffix("/mine.pt")):
        command("init", "work", *footage())
    assert contents(Path("work")) == {mine: b"mine"}


def test_init_writes_nothing_for_a_table_with_errors(footage):
    with pytest.raises(InputError, match="row 6: end is 'x'"):
        command("init", "work", *footage("sentence", "000,0,x,a"))
    assert not Path("work").exists()


def test_a_pipeline_of_another_release_is_refused_and_init_renews_it(footage, monkeypatch):
    command("init", "work", *footage())
    monkeypatch.chdir("work")
    before = contents(Path())
    Path("dvc.yaml").write_bytes(before["dvc.yaml"].replace(b"edition: %d" % EDITION, b"edition: 0"))
    with pytest.raises(InputError, match="another release"):
        stage("stamp")
    Path("dvc.yaml").unlink()
    command("init", ".")
    assert contents(Path()) == before


def test_selecting_every_model_keeps_the_files_comments_and_other_settings(footage, monkeypatch):
    command("init", "demo")
    monkeypatch.chdir("demo")
    before = Path("params.yaml").read_text()
    command("models", "events", "--select", "--seeds", 3)
    after = Path("params.yaml").read_text()
    assert after.partition("seeds: [0, 1, 2]")[2] == before.partition("seeds: [0]")[2]
    assert ("demo-events", "hschg-no-bsc", 2) in load_plans()["demo-events"].runs


def test_the_edition_moves_with_the_stages():
    """If this fails, raise the edition in dvc.yaml and workspace.py, and record the new hash."""
    stages = yaml.safe_load((CHECKOUT / "dvc.yaml").read_text())["stages"]
    assert (EDITION, stages["stamp"]["meta"]["edition"], digest(stages)[:8]) == (3, 3, "650c1464")


def test_the_wheel_makes_a_workspace_without_the_checkout(tmp_path):
    source = tmp_path / "source"  # building writes beside the sources
    for folder in ("src/momentgraph", "stages"):
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = "import sys; sys.path.insert(0, 'site'); from momentgraph.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, "init", "work"], cwd=tmp_path, check=True)
    for name in ("dvc.yaml", "params.yaml"):
        assert (tmp_path / "work" / name).read_text() == (CHECKOUT / name).read_text()
    for name in ("web/assets/report.js", "stages/prepare.py"):
        assert (tmp_path / "site/momentgraph" / name).is_file()


def test_the_command_starts_without_heavy_libraries():
    script = (
        "import sys, momentgraph.cli.main; print(*{'numpy', 'pydantic', 'yaml', 'av'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
