"""Of five test videos, one is missing, one is empty, and one passes its check but does not decode."""

import csv
import json
import re

import numpy as np
import pytest
from safetensors.numpy import load_file

from momentgraph import open_features
from momentgraph.datasets.records import Dataset, Video
from momentgraph.report.results import problem_notes, with_failures
from momentgraph.report.tables import USUAL_METRICS
from momentgraph.utils.hashing import digest, file_sha256
from support.media import noise_clip
from support.workspace import measured_rows, run_stages

SPLITS = {"train": ["a", "b"], "val": ["c"], "test": ["d", "e", "missing", "empty", "garbled"]}
RUNS = [("events", "background"), ("grounding", "whole-video")]
WATCHING = {"events": "training-free", "grounding": "similarity"}


@pytest.fixture(scope="module")
def data(tmp_path_factory, tiny_imagebind):
    """The `RUNS` are right wherever they answer: sentences fill their videos, and no test has an event."""
    folder = tmp_path_factory.mktemp("coverage")
    for seed, name in enumerate([*"abcde", "garbled"]):
        path = noise_clip(folder / "videos" / f"{name}.mp4", 3, seed)
    whole = path.read_bytes()
    first, after = whole.index(b"mdat") + 4, whole.index(b"moov") - 4
    path.write_bytes(whole[:first] + b"\xff" * (after - first) + whole[after:])
    (folder / "videos" / "empty.mp4").touch()
    for task, column in (("events", "label"), ("grounding", "sentence")):
        rows = [
            f"{name},{'absent,absent' if (task, split) == ('events', 'test') else '0,3'},dog,{split}"
            for split, names in SPLITS.items()
            for name in names
        ]
        rows += ["a,2,1,dog,train", "b,0,3,dog,train", "b,0,3,dog,train", "c,1,9,dog,val"]  # bad rows
        (folder / f"{task}.csv").write_text("\n".join([f"video,start,end,{column},split", *rows]))
    params = {task: {"datasets": [task], "models": [model, WATCHING[task]]} for task, model in RUNS}
    params["datasets"] = {
        task: {"videos": "videos", "annotations": f"{task}.csv", "visual": "imagebind"} for task, _ in RUNS
    }
    run_stages(folder, params | {"extractors": {"imagebind": {"weights": tiny_imagebind}}})
    return folder / "data"


def records(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(("task", "model"), RUNS)
def test_a_video_that_cannot_be_scored_is_a_miss_and_every_score_shows_its_coverage(data, task, model):
    checked = json.loads((data / "prepared" / task / "videos.json").read_text())
    assert "garbled" in [video["id"] for video in checked]
    groups = json.loads((data / "scores" / task / model / "seed-0/metrics.json").read_text())["test"]
    assert len(groups) == 2
    for scores in groups.values():
        assert (scores.pop("covered"), scores.pop("items")) == (2, 5)
        assert [scores[name] for name in USUAL_METRICS[task]] == pytest.approx(
            [40] * len(USUAL_METRICS[task])
        )
    report = data / "report"
    rows = records(report / f"{task}.csv")
    assert {(row["covered"], row["items"]) for row in rows} == {("2", "5")}
    assert (report / f"{task}.md").read_text().count(" 2 of 5 ") == len(rows)
    for name in (f"{task}.md", f"{task}.tex"):
        assert "only 2 of the 5 items of test are covered" in (report / name).read_text()
    page = (report / "index.html").read_text().partition(f'<section id="{task}">')[2]
    assert page.partition("</section>")[0].count(">2 of 5<") == len(rows)


def page_rows(data, task, heading):
    """The cells of the page's table that has this heading, by each row's first cell."""
    section = (data / "report/index.html").read_text().partition(f'<section id="{task}">')[2]
    table = section.partition(heading)[2].partition("</table>")[0]
    rows = (re.findall(r"<td.*?>(.*?)</td>", row) for row in table.split("<tr")[1:])
    return {first: rest for first, *rest in rows}


def test_the_audits_blind_baselines_miss_unusable_videos_as_the_table_does(data):
    expected = {name: ["40.0 / 40.0 / 40.0"] for name in ("whole-video", "constant", "verb-prior")}
    assert page_rows(data, "grounding", "Blind: R@1") == expected
    assert json.loads((data / "splits/grounding/audit.json").read_text())["blind"] == {}


@pytest.mark.parametrize("task", WATCHING)
def test_the_audit_counts_bad_rows_as_they_were_given(data, task):
    counts = {split: cells[-3:] for split, cells in page_rows(data, task, "Empty or reversed").items()}
    assert counts == {"train": ["1", "0", "2"], "val": ["0", "1", "0"], "test": ["0", "0", "0"]}


@pytest.mark.parametrize("task", WATCHING)
def test_every_table_and_the_page_name_each_unusable_video_with_its_reason(data, task):
    reasons = ["missing has no file", "empty.mp4 cannot be decoded: ", "garbled.mp4 cannot be decoded: "]
    for name in (f"{task}.md", f"{task}.tex"):
        table = (data / "report" / name).read_text()
        assert all(said in table for said in ["Unusable videos, 3 of 8", *reasons])
    section = (data / "report/index.html").read_text().partition(f'<section id="{task}">')[2]
    problems = re.search(r"Problems in the annotations and videos: \d<.*?</details>", section, re.S)[0]
    assert all(f"<li>{reason}" in problems for reason in reasons)
    videos = json.loads(re.search(r'"application/json">(.*?)</script>', section)[1])["videos"]
    assert {name for name, video in videos.items() if video["problem"]} == {"missing", "empty", "garbled"}


@pytest.mark.parametrize(("task", "model"), RUNS)
def test_ones_own_data_gets_no_published_figures(data, task, model):
    assert measured_rows((data / "report" / f"{task}.md").read_text(), model)
    assert records(data / "report" / f"{task}-published.csv") == []
    for name in (f"{task}.md", f"{task}.tex", "index.html"):
        assert "not measured here" not in (data / "report" / name).read_text()


@pytest.mark.parametrize("task", ["events", "grounding"])
def test_every_table_names_the_weights_behind_its_features(data, task, tiny_imagebind):
    identity = json.loads((data / "features" / task / "visual/index.json").read_text())["identity"]
    assert file_sha256(tiny_imagebind) in identity["weights"]
    for name in (f"{task}.md", f"{task}.tex", f"{task}.csv", "index.html"):
        assert f"imagebind ({digest(identity)[:8]})" in (data / "report" / name).read_text()


def test_stored_pictures_sounds_and_texts_share_one_scale(data):
    video = open_features(data / "features/events")["a"]
    texts = load_file(data / "text/events/audio.safetensors")["vectors"]
    for vectors in (video["visual"], video["audio"], texts):
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)


def test_the_notes_name_ten_unusable_videos_and_count_the_rest_and_the_changed_rows():
    videos = {name: Video(name, file=f"{name}.mp4") for name in "abcdefghijklm"}
    assert problem_notes(Dataset(videos)) == []
    annotated = with_failures(Dataset(videos, problems=("row 2",)), dict.fromkeys("abcdefghijkl", "is odd"))
    named = "; ".join(f"{name}.mp4 is odd" for name in "abcdefghij")
    assert problem_notes(annotated) == [
        f"Unusable videos, 12 of 13: {named}; and 2 more on the report page.",
        "Rows or videos that were changed or dropped: 1. The report page lists them.",
    ]
