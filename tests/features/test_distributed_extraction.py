import pickle
import shutil
from contextlib import chdir

import pytest

import momentgraph
from momentgraph.extractors.catalogue import extractor_kind
from momentgraph.features import distributed
from momentgraph.features.extraction import Extraction
from momentgraph.media.source import Source
from momentgraph.utils.distributed import SETTING, open_pool
from momentgraph.utils.errors import InputError
from support import cheap_plugin
from support.media import noise_clip
from support.workspace import contents

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A plug-in and videos that only the working folder leads to."""
    folder = tmp_path_factory.mktemp("together")
    shutil.copy(cheap_plugin.__file__, folder / "worker_plugin.py")
    for seed in range(16):
        noise_clip(folder / "videos" / f"{seed}.mp4", 1 + seed % 5, seed)
    (folder / "videos" / "broken.mp4").write_bytes(b"")
    return folder


@pytest.fixture
def inputs(folder):
    with chdir(folder):
        settings = extractor_kind("worker_plugin:Cheap")(precision="float32", options={"fuse": "fuse"})
        yield settings, {path.stem: Source(path.relative_to(folder)) for path in folder.glob("videos/*")}


def test_two_workers_give_one_process_s_bytes_though_one_is_killed(
    folder, inputs, tmp_path, monkeypatch, empty_cache
):
    settings, videos = inputs
    alone = Extraction(settings, "visual").write(videos, tmp_path / "alone")
    empty_cache()
    (folder / "fuse").touch()
    monkeypatch.setenv(SETTING, "cpu,cpu")
    with open_pool() as pool:
        addresses = [pool.client.scheduler.address, *pool.client.nthreads()]
        together = Extraction(settings, "visual", pool).write(videos, tmp_path / "together")
    assert [address.rpartition(":")[0] for address in addresses] == ["tls://127.0.0.1"] * 3
    assert not (folder / "fuse").exists()
    assert (together.encoded, together.failed) == (16, alone.failed)
    assert contents(tmp_path / "together") == contents(tmp_path / "alone")


class InProcess:
    """Stands in for a pool. `before` is what differs on its worker."""

    size = 1

    def __init__(self, before=lambda job: None):
        self.before = before

    def map(self, work, jobs):
        for job in jobs:
            self.before(job)
            yield job, work(pickle.loads(pickle.dumps(job)))


def test_workers_that_would_give_other_bits_are_refused(inputs, monkeypatch):
    def smaller_batch(job):
        if job.sources:
            distributed._loaded.clear()
            monkeypatch.setenv("MOMENTGRAPH_BATCH", "3")

    settings, videos = inputs
    with pytest.raises(InputError, match="workers differ"):
        Extraction(settings, "visual", InProcess(smaller_batch)).encode(videos)
    with pytest.raises(InputError, match="runs other code"):
        Extraction(settings, "visual", InProcess(lambda job: job.code.clear()))


@pytest.mark.parametrize("setting", ["4", "cuda:0;cuda:1", "gpu"])
def test_a_wrong_setting_is_named(folder, tmp_path, monkeypatch, inputs, setting):
    monkeypatch.setenv(SETTING, setting)
    with pytest.raises(InputError, match=f"MOMENTGRAPH_CLUSTER is '{setting}'; it must be"):
        momentgraph.extract(["videos"], "worker_plugin:Cheap", tmp_path)
