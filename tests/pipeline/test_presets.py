"""The benchmarks' presets. The stages run in this process, to save their start-up."""

import functools
import http.server
import json
import subprocess
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from momentgraph import open_features
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.pipeline.presets import presets
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.records import COMPOSITIONAL_TESTS
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils import downloads
from momentgraph.utils.errors import InputError
from support import benchmark_trees
from support.media import noise_clip
from support.workspace import measured_rows, run_stages
from tests.language.srl_archives import TINY_BERT, random_state, write_archive

FOLDERS = {
    "ov-avebench": "ov_avebench",
    "charades-cg": "charades_cg",
    "activitynet-cg": "activitynet_cg",
    "charades-sta": "charades",
    "activitynet-captions": "activitynet_captions",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    def report(task, models, dataset, /, **params):
        monkeypatch.chdir(tmp_path)
        params |= {task: {"datasets": ["it"], "models": models}, "datasets": {"it": dataset}}
        run_stages(tmp_path, params)
        return Path(f"data/report/{task}.md").read_text()

    return report


@pytest.mark.parametrize("download", ["preprocessed", "raw"])
def test_ov_avebench(run, tmp_path, shared_data, tiny_imagebind, download):
    annotations = benchmark_trees.ov_avebench(tmp_path, shared_data)
    dataset = {"preset": "ov-avebench", "videos": download, "annotations": annotations}
    table = run("events", ["hschg"], dataset, extractors={"imagebind": {"weights": tiny_imagebind}})
    assert [row["Covered"] for row in measured_rows(table, "hschg").values()] == [
        "2 of 2",
        "1 of 1",
        "3 of 3",
    ]
    features = open_features("data/features/it")
    assert {(video["visual"].shape, video["audio"].shape) for video in features.values()} == {
        ((10, 32), (10, 32))
    }
    assert all(len(np.unique(video["visual"], axis=0)) >= 8 for video in features.values())


@pytest.mark.parametrize("preset", ["charades-cg", "activitynet-cg"])
def test_compositional_grounding(run, tmp_path, shared_data, random_i3d, faster_rcnn, preset):
    annotations = benchmark_trees.compositional(tmp_path, shared_data, FOLDERS[preset])
    table = run(
        "grounding",
        ["visa"],
        {"preset": preset, "videos": "videos", "annotations": annotations},
        extractors={
            "i3d": {"weights": random_i3d, "frames": 9, "step_seconds": 4},
            "faster-rcnn": faster_rcnn | {"step_seconds": 4},
            "c3d": {"path": "c3d.hdf5"},
        },
        parser={
            "name": "srl-bert",
            "weights": write_archive(tmp_path / "srl.tar.gz", random_state(TINY_BERT, 0.3)),
        },
        word_vectors={"name": "glove", "weights": benchmark_trees.glove(tmp_path / "glove.txt")},
        models={"visa": {"epochs": 1}},
    )
    rows = measured_rows(table, "visa")
    assert [split for split in rows if "," not in split] == list(COMPOSITIONAL_TESTS)
    assert all(len(set(row["Covered"].split(" of "))) == 1 for row in rows.values())
    for said in (
        "Splits: published",
        "Actions: i3d",
        "Objects: faster-rcnn",
        "Parser: srl-bert. Word vectors: GloVe",
    ):
        assert said in table
    assert table.count("## Published") == table.lower().count(f"## published figures for {preset}") == 1


def test_visa_on_features_alone_says_what_it_lacks_and_what_leaked(run, tmp_path, shared_data):
    annotations = benchmark_trees.compositional(tmp_path, shared_data, "charades_cg")
    table = run(
        "grounding",
        ["constant", "visa"],
        {"preset": "charades-cg", "annotations": annotations, "visual": "tuned"},
        extractors={
            "tuned": {"base": "imported", "path": "c3d.hdf5", "trained_on": ["Kinetics", "Charades"]}
        },
        parser={"name": "spacy"},
        word_vectors={"name": "spacy"},
        models={"visa": {"epochs": 1}},
    )
    assert (
        measured_rows(table, "visa †").keys()
        == measured_rows(table, "constant").keys()
        >= {*COMPOSITIONAL_TESTS}
    )
    assert "visa had no detected actions or objects" in table


def test_sound_and_picture_may_live_in_two_spaces(run, tmp_path, tiny_clip, tiny_clap):
    rows = [f"{noise_clip(tmp_path / 'videos' / f'{n}.mp4', 2, n).name},0,1,dog" for n in range(5)]
    (tmp_path / "a.csv").write_text("\n".join(["video,start,end,label", *rows]))
    dataset = {"videos": "videos", "annotations": "a.csv", "visual": "clip", "audio": "clap"}
    extractors = {"clip": {"weights": tiny_clip}, "clap": {"weights": tiny_clap}}
    table = run("events", ["training-free", "fine-tuned"], dataset, extractors=extractors)
    assert table.count("1 of 1") == 4
    assert json.loads(Path("data/models/it/fine-tuned/seed-0/model.json").read_text())["widths"] == {
        "visual": 16,
        "audio": 24,
    }
    with pytest.raises(InputError, match="clap and clip share no space"):
        run("events", ["hschg"], dataset, extractors=extractors)


def published(shared_data, preset):
    return [
        file.verify(shared_data / "annotations" / FOLDERS[preset] / file.name)
        for file in presets()[preset].annotations
    ]


def test_ov_avebench_has_the_reference_counts(shared_data):
    clips = prepare_dataset(published(shared_data, "ov-avebench"), None, "events").clips
    counts = {}
    for split in ("train", "val", "test"):
        members = [clip for clip in clips if clip.split == split]
        runs = [len(clip.events) for clip in members]
        counts[split] = (
            len(members),
            len({clip.labels for clip in members}),
            runs.count(0),
            sum(n > 1 for n in runs),
        )
    assert counts == {
        "train": (13182, 46, 3211, 1567),
        "val": (5798, 67, 1402, 803),
        "test": (5820, 67, 1406, 797),
    }


@pytest.mark.parametrize(
    ("preset", "present", "counts"),
    [
        ("charades-cg", "3MSZA", [8281, 3096, 3442, 695]),
        ("activitynet-cg", "v_GGSY1Qvo990", [36724 - 4, 15712, 12028, 3920]),
    ],
)
def test_prepare_reads_all_rows_and_lists_every_missing_video(shared_data, preset, present, counts):
    dataset = prepare_dataset(published(shared_data, preset), shared_data / "grounding_clips", "grounding")
    assert [
        sum(query.split == split for query in dataset.queries) for split in benchmark_trees.CG_FILES
    ] == counts
    listed = {problem.removesuffix(" has no file") for problem in dataset.problems}
    assert set(dataset.videos) - listed == {present}


@pytest.mark.parametrize(
    ("preset", "counts"),
    [
        ("charades-sta", {"train": 12408 - 4, "test": 3720}),
        ("activitynet-captions", {"train": 37421 - 4, "val_1": 17505, "val_2": 17031}),
    ],
)
def test_a_preset_has_its_published_counts_less_the_reversed_rows(shared_data, preset, counts):
    clipping = presets()[preset].clipping
    dataset = prepare_dataset(published(shared_data, preset), None, "grounding", clipping=clipping)
    assert Counter(query.split for query in dataset.queries) == counts


def test_the_cd_presets_score_test_spans_as_published(run, tmp_path):
    moments = {"train": [[0, 4]], "val": [[0, 4]], "test": [[0, 16], [6, 2], [9, 10]]}
    (archive := tmp_path / "archive").mkdir()
    for split, spans in moments.items():
        entry = {"video_duration": 8, "timestamps": spans, "sentences": ["a dog runs"] * len(spans)}
        (tmp_path / f"{split}.json").write_text(json.dumps({split: entry}))
        np.save(archive / f"{split}.npy", np.eye(4))
    dataset = {
        "preset": "charades-cd",
        "annotations": [f"{split}.json" for split in moments],
        "visual": "own",
    }
    own = {"base": "imported", "path": "archive", "trained_on": ["Kinetics"]}
    assert "scored as published" in run("grounding", ["whole-video"], dataset, extractors={"own": own})
    scores = json.loads(Path("data/scores/it/whole-video/seed-0/metrics.json").read_text())["test"]["total"]
    assert (scores["items"], scores["miou"]) == (3, pytest.approx(100 * (0.5 + 0 + 0) / 3))


def test_a_file_may_be_pinned_by_gits_hash(tmp_path):
    (tmp_path / "a").write_text("abc")
    blob = subprocess.check_output(["git", "hash-object", tmp_path / "a"], text=True).strip()
    pinned = downloads.PinnedFile("owner/name", "commit", "a", None, blob)
    assert pinned.verify(tmp_path / "a") == tmp_path / "a"
    (tmp_path / "a").write_text("abd")
    with pytest.raises(InputError, match="differs from"):
        pinned.verify(tmp_path / "a")


def test_a_download_is_verified_and_then_kept(tmp_path, monkeypatch, empty_cache):
    (tmp_path / "owner/name/commit").mkdir(parents=True)
    (tmp_path / "owner/name/commit/a.json").write_text("abc")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180's example
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(InputError, match=r"could not be fetched intact.*Save it as"):
            downloads.PinnedFile("owner/name", "commit", "a.json", "0" * 64).fetch()
        downloads.PinnedFile("owner/name", "commit", "a.json", abc).fetch()
        server.shutdown()
    assert downloads.PinnedFile("owner/name", "commit", "a.json", abc).fetch().read_text() == "abc"


def test_a_few_videos_under_the_full_annotations_can_be_split(tmp_path, shared_data):
    benchmark_trees.compositional(tmp_path, shared_data, "charades_cg")
    dataset = prepare_dataset(published(shared_data, "charades-cg"), tmp_path / "videos", "grounding")
    sentences = sorted({query.sentence for query in dataset.queries})
    parses = dict(zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True))
    members = assign_splits(dataset, SplitSettings(source="published"), parses).members
    videos = {query.id: dataset.videos[query.video] for query in dataset.queries}
    assert all(any(not videos[query].problem for query in members[split]) for split in ("train", "val"))
    assert len(members["train"]) + len(members["val"]) == 8281
