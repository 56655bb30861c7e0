import json
import re
import shutil
import threading

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app
from momentgraph.datasets.records import Video
from momentgraph.extractors.catalogue import BoundAudioSettings, ImageBindSettings, XClipSettings
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.settings import Identity
from momentgraph.features import runner, store
from momentgraph.features.binding import bind_pool
from momentgraph.features.extraction import Extraction
from momentgraph.features.stream import Stream
from momentgraph.features.text import embed_texts
from momentgraph.media.source import Source
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from momentgraph.utils.hashing import file_sha256
from support.imagebind_checkpoint import save_random_checkpoint
from support.media import noise_clip
from support.workspace import contents

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def videos(tmp_path):
    for seed, (name, seconds) in enumerate(
        {"a.mp4": 3, "deep/a.mp4": 1, "b c.é.MKV": 20, "-d.mp4": 2}.items()
    ):
        noise_clip(tmp_path / "videos" / name, seconds, seed)
    return tmp_path / "videos"


@pytest.fixture
def extract(tiny_imagebind):
    return lambda source, out: momentgraph.extract([source], "imagebind", out, tiny_imagebind)


def test_the_command_writes_what_open_features_reads(videos, tmp_path, tiny_imagebind):
    options = ["--extractor", "imagebind", "--weights", str(tiny_imagebind), "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(app, ["extract", str(videos), *options]).exit_code == 0
    features = momentgraph.open_features(tmp_path / "out")
    assert list(features) == ["-d", "a", "b c.é", "deep/a"]
    assert {name: rows.shape for name, rows in features["a"].items()} == {
        "times": (3, 2),
        "visual": (3, 32),
        "audio": (3, 32),
    }
    assert features["a"]["times"].tolist() == [[0, 1], [1, 2], [2, 3]]
    assert "absent" not in features


def test_features_depend_on_neither_the_batch_nor_the_workers(
    videos, tmp_path, tiny_xclip, empty_cache, monkeypatch
):
    momentgraph.extract([videos], "xclip", tmp_path / "all", tiny_xclip)
    empty_cache()
    monkeypatch.setenv("MOMENTGRAPH_WORKERS", "1")
    momentgraph.extract([videos / "deep" / "a.mp4"], "xclip", tmp_path / "one", tiny_xclip)
    alone, together = (momentgraph.open_features(tmp_path / name) for name in ("one", "all"))
    assert np.array_equal(alone["a"]["visual"], together["deep/a"]["visual"])


def test_only_new_content_is_encoded_and_the_store_equals_a_clean_one(videos, tmp_path, extract, empty_cache):
    assert extract(videos, tmp_path / "out")["audio"].encoded == 4
    noise_clip(videos / "added.mp4", 2, seed=7)
    shutil.copy(videos / "deep" / "a.mp4", videos / "copy.mp4")
    outcome = extract(videos, tmp_path / "out")["audio"]
    assert (outcome.encoded, outcome.reused) == (1, 5)
    empty_cache()
    extract(videos, tmp_path / "clean")
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_a_damaged_cache_entry_is_made_again(videos, tmp_path, extract):
    extract(videos, tmp_path / "first")
    cut, flipped = sorted((cache_folder() / "features").glob("*/??/*"))[:2]
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes(bytes(byte ^ (at == 200) for at, byte in enumerate(flipped.read_bytes())))
    assert sum(outcome.encoded for outcome in extract(videos, tmp_path / "second").values()) == 2
    assert contents(tmp_path / "first") == contents(tmp_path / "second")


def test_the_cache_key_follows_weights_settings_and_precision(tiny_imagebind, tmp_path, monkeypatch):
    def key(role="visual", weights=tiny_imagebind, **settings):
        return Encoder(ImageBindSettings(weights=str(weights), **settings), role).key

    monkeypatch.setattr("momentgraph.extractors.common.encoder.fast_dtype", lambda device: torch.bfloat16)
    moved = shutil.copy(tiny_imagebind, tmp_path / "moved.pth")
    assert key() == key(weights=moved) == key("objects", objects=("dog",))
    save_random_checkpoint(moved, full_size=False, seed=1)
    assert len({key(), key("audio"), key(weights=moved), key(step_seconds=2), key(precision="float32")}) == 5


def test_a_bad_video_is_listed_and_the_rest_go_on(videos, tmp_path, extract):
    (videos / "broken.mp4").write_bytes(b"")
    noise_clip(videos / "silent.mp4", 2, seed=9, sound=False)
    extract(videos, tmp_path / "out")
    failed = json.loads((tmp_path / "out" / "audio" / "index.json").read_text())["failed"]
    assert (list(failed), failed["silent"]) == (["broken", "silent"], "has no sound")
    features = momentgraph.open_features(tmp_path / "out")
    assert (len(features), list(features["silent"])) == (5, ["times", "visual"])


def test_an_interrupted_run_keeps_its_finished_videos_and_leaves_no_thread(
    videos, tmp_path, extract, monkeypatch
):
    def fail_at_the_long_video(encoder, rows, batches=iter(range(4)), encode=Encoder.__call__):  # noqa: B008
        if next(batches, None) is None:
            raise KeyboardInterrupt
        return encode(encoder, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Encoder, "__call__", fail_at_the_long_video)
        extract(videos, tmp_path / "out")
    assert not [thread for thread in threading.enumerate() if "_produce" in thread.name]
    assert not list((tmp_path / "out").glob("[!.]*"))
    assert extract(videos, tmp_path / "out")["visual"].reused == 2


def test_decoding_runs_only_a_bounded_way_ahead():
    made = []
    ahead = runner._Ahead((made.append(number) or number for number in range(1000)), 16)
    assert all(len(made) <= number + 16 + 2 for number in ahead)
    assert len(made) == 1000


def test_shards_split_without_changing_the_rows(videos, tmp_path, extract, monkeypatch):
    extract(videos, tmp_path / "one")
    monkeypatch.setattr(store, "SHARD_BYTES", 500)
    extract(videos, tmp_path / "many")
    assert len(list((tmp_path / "many" / "audio").glob("*.h5"))) == 3
    np.testing.assert_equal(*(dict(momentgraph.open_features(tmp_path / name)) for name in ("one", "many")))


def test_labels_are_ranked_by_similarity(videos, tmp_path, tiny_xclip):
    names = ("dog", "cat", "traffic light")
    settings, files = XClipSettings(weights=str(tiny_xclip), objects=names), {"a": Source(videos / "a.mp4")}
    outcomes = [Extraction(settings, role).write(files, tmp_path / role) for role in ("visual", "objects")]
    found = momentgraph.open_features(tmp_path)["a"]
    order = np.argsort(-found["visual"] @ embed_texts(names, settings).T, axis=1)
    assert found["objects"].tolist() == np.array(names)[order].tolist()
    assert found["objects_scores"].sum(axis=1) == pytest.approx(1)
    assert [outcome.encoded for outcome in outcomes] == [1, 0]


def test_users_files_are_never_replaced_and_ids_never_merge(videos, tmp_path, extract):
    (tmp_path / "out" / "visual").mkdir(parents=True)
    (tmp_path / "out" / "visual" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a feature store"):
        extract(videos, tmp_path / "out")
    assert (tmp_path / "out" / "visual" / "notes.txt").read_text() == "mine"
    noise_clip(videos / "a.mov", 1, seed=5)
    with pytest.raises(InputError, match=r"share an id(.|\n)*a\.mov and .*a\.mp4"):
        extract(videos, tmp_path / "other")


def test_the_pool_may_not_hold_an_annotated_clip(videos, tmp_path, tiny_xclip):
    settings = BoundAudioSettings(), XClipSettings(weights=str(tiny_xclip))
    with pytest.raises(InputError, match=r"a\.mp4 is test-7"):
        bind_pool(
            videos, *settings, [Video("test-7", sha256=file_sha256(videos / "a.mp4"))], tmp_path / "map"
        )


def test_swapping_an_extractor_back_encodes_nothing(videos, tmp_path, tiny_xclip, tiny_clip):
    swaps = ("xclip", tiny_xclip), ("clip", tiny_clip), ("xclip", tiny_xclip)
    outs = (tmp_path / name for name in "abc")
    outcomes = [momentgraph.extract([videos], name, next(outs), weights) for name, weights in swaps]
    assert [outcome["visual"].encoded for outcome in outcomes] == [4, 4, 0]


def test_batches_run_across_videos_and_the_rate_is_reported(
    videos, tmp_path, tiny_xclip, monkeypatch, capsys
):
    sizes, encode = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, rows: sizes.append(len(rows)) or encode(self, rows))
    for _ in range(2):
        momentgraph.extract([videos], "xclip", tmp_path / "out", tiny_xclip)
    assert sizes == [8, 8, 8, 2]  # 2 + 3 + 20 + 1 rows, once
    assert re.search(
        r"4 encoded \([\d.]+ videos/s\)(.|\n)*0 encoded .* 4 from the cache", capsys.readouterr().err
    )


def test_25_000_videos_make_a_few_shards_and_a_killed_write_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHARD_BYTES", 4 * 10_000)
    (tmp_path / ".visual.killed.partial").mkdir()
    streams = ((f"{n:05d}", Stream(np.array([[0.0, 1.0]]), np.float32([[n]]))) for n in range(25_000))
    store.write_store(tmp_path / "visual", "visual", Identity("a", 1, "", {}, None), streams, {})
    assert sorted(path.name for path in tmp_path.rglob("*")) == [
        *("index.json", "shard-0000.h5", "shard-0001.h5", "shard-0002.h5", "visual")
    ]
    features = momentgraph.open_features(tmp_path)
    assert [features[f"{n:05d}"]["visual"].item() for n in (0, 9_999, 10_000, 24_999)] == [
        0,
        9_999,
        10_000,
        24_999,
    ]
