"""A file of predictions among the models of params.yaml."""

import csv
import json
from contextlib import chdir

import numpy as np
import pytest

from momentgraph.pipeline.loading import load_plans
from momentgraph.pipeline.scoring import score_file
from momentgraph.pipeline.stamps import all_stamps
from momentgraph.utils.errors import InputError
from support.workspace import measured_rows, run_stages, write_params

SPLITS = {"train": "ab", "val": "c", "test": "defg"}
PARAMS = {
    "grounding": {"datasets": ["mine"], "models": ["theirs"], "compare_with": "whole-video"},
    "seeds": [0, 1],
    "datasets": {"mine": {"annotations": "rows.csv", "visual": "given"}},
    "extractors": {"given": {"base": "imported", "path": "features", "trained_on": ["nothing"]}},
    "models": {"theirs": {"base": "predictions", "path": "theirs.csv"}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three of four test queries are answered rightly, and the whole video never is right."""
    folder = tmp_path_factory.mktemp("predictions")
    rows = [f"{video},0,4,a man opens a door,{split},20" for split, own in SPLITS.items() for video in own]
    rows.append("d,4,2,a reversed row,test,20")
    (folder / "rows.csv").write_text("\n".join(["video,start,end,sentence,split,video duration", *rows]))
    answers = [f"{video},a man opens a door,0,4" for video in "adef"] + ["d,a reversed row,0,4"]
    (folder / "theirs.csv").write_text("\n".join(["video,sentence,start,end", *answers]))
    (folder / "features").mkdir()
    for video in "abcdefg":
        np.save(folder / "features" / video, np.ones((20, 4), np.float32))
    run_stages(folder, PARAMS)
    return folder


def test_it_enters_the_table_once_with_an_interval_against_a_blind_baseline(folder):
    report = (folder / "data/report/grounding.md").read_text()
    row = measured_rows(report, "theirs")["test"]
    assert [row[name] for name in ("R@1 0.5", "Seeds", "Covered", "Parameters")] == ["75.0", "", "3 of 4", ""]
    assert "Splits: given." in report.partition("## mine: all scores")[0]
    assert "theirs: predictions from theirs.csv" in report
    records = csv.DictReader((folder / "data/report/grounding.csv").read_text().splitlines())
    own = next(record for record in records if record["model"] == "theirs")
    # A draw of four videos holds the miss three times or more once in 20, and four times once in 256.
    assert [float(own[f"difference{end}"]) for end in ("", "_low", "_high")] == [75, 25, 100]


def test_the_stage_and_the_command_agree_and_the_stages_own_file_scores_alike(folder):
    run = folder / "data/scores/mine/theirs/seed-0"
    metrics = json.loads((run / "metrics.json").read_text())
    assert list(metrics["test"]) == ["total", "verb-noun"]
    for file in (folder / "theirs.csv", run / "predictions.json"):
        scores, _ = score_file(file, [folder / "rows.csv"], None, clip=True, by_type=True)
        assert scores["test"] == metrics["test"]


def test_the_files_content_decides_its_stamp_and_its_absence_is_an_error(folder, tmp_path):
    def stamps(path):
        write_params(tmp_path, PARAMS | {"models": {"theirs": {"base": "predictions", "path": path}}})
        with chdir(folder):
            return all_stamps(list(load_plans(tmp_path / "params.yaml").values()))

    copy, before = tmp_path / "theirs.csv", stamps("theirs.csv")
    with pytest.raises(InputError, match="which is no file"):
        stamps(copy)
    copy.write_bytes((folder / "theirs.csv").read_bytes())
    assert stamps(copy) == before
    copy.write_text("changed")
    assert [name for name, own in stamps(copy).items() if own != before[name]] == ["mine/train-theirs"]
