"""Nothing half-written or damaged is taken for good, and pruning removes only what can be made again."""

import errno
import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app
from momentgraph.extractors.catalogue import ImageBindSettings, XClipSettings
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.common.fast import FastNetwork
from momentgraph.features.cache import Cache
from momentgraph.features.extraction import Extraction
from momentgraph.features.text import embed_texts
from momentgraph.media import probing
from momentgraph.media.source import Source
from momentgraph.utils import files, hashing
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder, cached_json, seal, unseal
from momentgraph.utils.hashing import file_sha256
from support.media import grey, noise_clip, write_media
from support.workspace import contents

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def videos(tmp_path):
    return {str(seed): Source(noise_clip(tmp_path / f"videos/{seed}.mp4", 3, seed)) for seed in range(4)}


@pytest.fixture
def settings(tiny_imagebind):
    return ImageBindSettings(weights=str(tiny_imagebind))


@given(st.binary(max_size=40), st.data())
def test_any_cut_flipped_bit_or_other_name_breaks_a_seal(payload, data):
    sealed = seal("name", payload)
    at, bit = data.draw(st.integers(0, len(sealed) - 1)), data.draw(st.integers(0, 7))
    flipped = bytes(byte ^ ((place == at) << bit) for place, byte in enumerate(sealed))
    assert unseal("name", sealed) == payload
    assert [unseal("name", sealed[:at]), unseal("name", flipped), unseal("other", sealed)] == [None] * 3


def test_a_changed_verdict_is_computed_again(tmp_path):
    assert [cached_json(tmp_path / "a", lambda: 0.5), cached_json(tmp_path / "a", lambda: 0.7)] == [0.5, 0.5]
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes().replace(b"0.5", b"1.5"))
    assert cached_json(tmp_path / "a", lambda: 0.7) == 0.7


@pytest.mark.parametrize("damage", [lambda log: log[:-20], lambda log: log[:50] + b"g" + log[51:]])
def test_a_damaged_log_of_hashes_gives_no_wrong_hash_and_mends(tmp_path, damage, monkeypatch):
    (file := tmp_path / "file").write_bytes(b"content")
    file_sha256(file)
    (log,) = (cache_folder() / "hashes").iterdir()
    log.write_bytes(damage(log.read_bytes()))
    for _ in range(2):
        hashing._log.cache_clear()  # as in a new process
        assert file_sha256(file) == hashlib.sha256(b"content").hexdigest()
        monkeypatch.setattr(hashing, "_read_sha256", None)


def test_a_file_is_probed_again_only_when_it_changes(tmp_path, monkeypatch):
    path = noise_clip(tmp_path / "a.mp4", 2, seed=0)
    assert probing.remembered_probe(path) == probing.probe(path)
    with monkeypatch.context() as patch:
        patch.setattr(probing, "probe", None)
        assert probing.remembered_probe(path).duration_seconds == 2
    assert probing.remembered_probe(noise_clip(path, 3, seed=0)).duration_seconds == 3


def test_a_video_that_changes_while_it_is_read_is_not_kept(videos, settings):
    extraction, before = Extraction(settings, "visual"), videos["0"].content()
    extraction.local.on_rows = lambda count: videos["0"].path.write_bytes(videos["1"].path.read_bytes())
    assert extraction.encode({"0": videos["0"]}).failed == {"0": "changed while it was read"}
    assert extraction.cache.get(before) is None


def test_a_video_that_has_gone_is_listed(videos, settings):
    videos["1"].path.unlink()
    outcome = Extraction(settings, "visual").encode(videos)
    assert (outcome.encoded, list(outcome.failed)) == (3, ["1"])
    assert outcome.failed["1"].endswith("No such file or directory")


def test_runs_that_share_a_cache_give_a_lone_run_s_bytes(videos, settings, tmp_path, empty_cache):
    Extraction(settings, "audio").write(videos, tmp_path / "alone")
    empty_cache()
    runs = {name: Extraction(settings, "audio") for name in "ab"}
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda name: runs[name].write(videos, tmp_path / name), runs))
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "alone")


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES, errno.ENOSPC], ids=errno.errorcode.get)
def test_a_cache_that_cannot_be_written_changes_no_result(videos, tiny_xclip, tmp_path, monkeypatch, code):
    def refusing(method):
        def refuse(path, *arguments, **options):
            if (
                path.is_relative_to(cache_folder())
                and arguments[:1] != ("rb",)
                and options.get("mode") != "rb"
            ):
                raise OSError(code, os.strerror(code))
            return method(path, *arguments, **options)

        return refuse

    def results(name):
        settings = XClipSettings(weights=str(tiny_xclip), objects=("dog", "cat"))
        Extraction(settings, "objects").write(videos | {"copy": videos["0"]}, tmp_path / name)
        values = Extraction(settings, "visual").stream(videos["1"]).values
        measured = probing.remembered_probe(videos["2"].path), file_sha256(videos["3"].path)
        return contents(tmp_path / name), values.tolist(), embed_texts(["new"], settings).tolist(), measured

    monkeypatch.setattr("momentgraph.extractors.common.encoder.fast_dtype", lambda device: torch.bfloat16)
    with monkeypatch.context() as patch:
        for name in ("open", "mkdir", "unlink"):
            patch.setattr(Path, name, refusing(getattr(Path, name)))
        unkept = results("unkept")
    assert not [path for path in cache_folder().iterdir() if not path.is_symlink()]
    hashing._log.cache_clear()
    assert unkept == results("kept")


def test_a_video_is_probed_once_and_its_entry_read_once(videos, settings, tmp_path, monkeypatch):
    probed, read, probe, get = [], [], probing.probe, Cache.get
    probing.remembered_probe(videos["1"].path)
    monkeypatch.setattr(probing, "probe", lambda path: probed.append(path) or probe(path))
    monkeypatch.setattr(Cache, "get", lambda cache, content: read.append(content) or get(cache, content))
    for role in ("visual", "audio"):
        Extraction(settings, role).stream(videos["0"])
    assert (len(probed), len(read)) == (1, 0)
    Extraction(settings, "visual").write({"0": videos["0"]}, tmp_path / "visual")
    assert (len(probed), len(read)) == (1, 1)


def test_equal_rows_are_encoded_once(settings, tmp_path, monkeypatch):
    slides = [grey(level) for level in (40, 40, 40, 200, 200, 40)]
    path = write_media(tmp_path / "slides.mkv", slides, rate=1, codec="ffv1")
    extraction, seen, encode = Extraction(settings, "visual"), [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, rows: seen.extend(rows) or encode(self, rows))
    values = extraction.stream(Source(path)).values
    assert len(seen) == 3
    assert np.array_equal(values, encode(extraction.encoder, [seen[n] for n in (0, 0, 0, 1, 1, 0)]))


def test_running_out_of_memory_names_a_setting_that_helps(settings, videos, monkeypatch):
    def within_two_rows(network, batch, run=FastNetwork.__call__):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return run(network, batch)

    monkeypatch.setattr(FastNetwork, "__call__", within_two_rows)
    with pytest.raises(InputError, match=r"ran out of memory; imagebind .* set MOMENTGRAPH_BATCH=2$"):
        (usual := Extraction(settings, "visual")).encode(videos)
    monkeypatch.setenv("MOMENTGRAPH_BATCH", "2")
    assert (lowered := Extraction(settings, "visual")).encode(videos).encoded == 4
    assert lowered.cache.folder != usual.cache.folder


@pytest.mark.parametrize("way", ["link", "storage", "virtual", "cut"])
def test_a_shard_cannot_lend_another_file_s_bytes(videos, settings, tmp_path, way):
    Extraction(settings, "visual").write(videos, tmp_path / "visual")
    shard, other = tmp_path / "visual" / "shard-0000.h5", str(tmp_path / "other.h5")
    Path(other).write_bytes(shard.read_bytes())
    with h5py.File(shard, "r+") as file:
        del file["values"]
        if way == "link":
            file["values"] = h5py.ExternalLink(other, "values")
        elif way == "storage":
            file.create_dataset("values", (12, 32), "f4", external=other)
        elif way == "virtual":
            (layout := h5py.VirtualLayout((12, 32), "f4"))[:] = h5py.VirtualSource(other, "values", (12, 32))
            file.create_virtual_dataset("values", layout)
    if way == "cut":
        shard.write_bytes(shard.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"shard-0000\.h5.*(other file|cut short)"):
        momentgraph.open_features(tmp_path)["0"]


def age(path, days):
    for file in (path, *path.rglob("*")):
        os.utime(file, (time.time() - days * 86_400,) * 2)


def test_pruning_removes_what_is_idle_and_nothing_of_the_user_s(tmp_path, monkeypatch):
    def cache(*arguments):
        return CliRunner().invoke(app, ["cache", *arguments]).output

    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path))
    old, reused, new = (
        Cache(digit * 32, f"{name} pictures") for digit, name in zip("012", "abc", strict=True)
    )
    for kept in (old, reused, new):
        kept.put("f" * 64, {"values": np.zeros(250_000, np.float32)})
    own = [
        tmp_path / "weights/imagebind_huge.pth",
        tmp_path / "features/mine/a.npy",
        tmp_path / "training/a.pt",
    ]
    state, dead, live = (
        tmp_path / f"training/{'a' * 64}.pt",
        new.folder / ".a.partial",
        new.folder / ".b.partial",
    )
    for file in (*own, state, dead, live):
        files.write_text(file, "text")
    for path in (old.folder, reused.folder, *own, state, dead):
        age(path, 40)
    Cache("1" * 32, "b pictures")
    assert "a pictures 2 files 1.0 MB idle for 40 days" in " ".join(cache().split())
    before = contents(tmp_path)
    assert cache("prune", "--dry-run").startswith("Would be removed: 1.0 MB")
    assert contents(tmp_path) == before
    cache("prune")
    assert [path.exists() for path in (old.folder, state, dead)] == [False] * 3
    assert all(path.exists() for path in (reused.folder, live))
    cache("prune", "--older-than", "0", "--extractor", "b")
    assert (reused.folder.exists(), new.folder.exists()) == (False, True)
    cache("prune", "--older-than", "0")
    assert set(contents(tmp_path)) == {file.relative_to(tmp_path) for file in own}
