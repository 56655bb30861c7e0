"""The first run without a network. No test here opens a connection: the hub's client is stood in for."""

import asyncio
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import rattler
from typer.testing import CliRunner

from momentgraph.cli.main import app
from momentgraph.extractors.catalogue import ClipSettings, XClipSettings
from momentgraph.extractors.common.weights import default_path
from momentgraph.extractors.imagebind import find_tokenizer
from momentgraph.features.text import embed_texts
from momentgraph.utils.environments import DETECTRON2
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.workspace import run_stages, write_params

COMMIT = "1" * 40


class Hub:
    """Serves one folder as any model, into an empty cache of Hugging Face's layout."""

    def __init__(self, folder, cache):
        self.folder, self.cache, self.error, self.requests = folder, cache, None, 0

    def list(self, name, revision=None):
        self.requests += 1
        if self.error:
            raise self.error
        return [file.name for file in self.folder.iterdir()]

    def download(self, name, file, revision=None):
        self.list(name)
        snapshot = self.cache / f"models--{name.replace('/', '--')}" / "snapshots" / revision
        snapshot.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self.folder / file, snapshot)


@pytest.fixture
def hub(tiny_clip, tmp_path, monkeypatch):
    hub = Hub(tiny_clip, tmp_path / "hub")
    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", hub.list)
    return hub


def test_another_program_s_download_serves_offline_if_it_is_whole(hub):
    for file in hub.list(""):
        path = hub.download("owner/model", file, COMMIT)
    hub.error, settings = (
        OSError("offline mode is enabled"),
        ClipSettings(weights="owner/model", revision=COMMIT),
    )
    expected = embed_texts(["a dog"], ClipSettings(weights=str(hub.folder)))
    assert np.array_equal(embed_texts(["a dog"], settings), expected)
    folder = Path(path).parent
    (folder / "model.safetensors").rename(folder / "model-00001-of-00002.safetensors")
    with pytest.raises(InputError, match=r"offline mode is enabled.*doctor --download"):
        settings.weights_path()


def test_a_hub_error_keeps_the_server_s_reason(hub):
    refusal = OSError("403 Forbidden\nCannot access content")
    refusal.server_message = "Accept the licence first"
    hub.error = OSError("cannot find the requested files in the local cache")
    hub.error.__cause__ = refusal
    with pytest.raises(InputError, match="403 Forbidden: Accept the licence first"):
        ClipSettings(weights="owner/model").weights_path()


def events(tmp_path, extractor, **settings):
    for number in range(4):
        noise_clip(tmp_path / "videos" / f"{number}.mkv", 2, number)
    (tmp_path / "a.csv").write_text("video,start,end,label\n" + "".join(f"{n},0,1,dog\n" for n in range(4)))
    dataset = {"videos": "videos", "annotations": "a.csv", "visual": extractor, "audio": "imagebind"}
    return {
        "events": {"datasets": ["mine"], "models": ["background"]},
        "datasets": {"mine": dataset},
        "extractors": settings,
    }


def test_imagebind_asks_for_its_tokenizer_before_it_encodes(hub, tiny_imagebind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hub.error = OSError("offline")
    params = events(tmp_path, "imagebind", imagebind={"weights": tiny_imagebind})
    with pytest.raises(InputError, match=r"save https.*as .*clip-tokenizer\.json") as refusal:
        run_stages(tmp_path, params)
    assert "`weights`" not in str(refusal.value)
    assert not (tmp_path / "cache" / "features").exists()


def test_imagebind_takes_a_copy_of_its_tokenizer_and_no_other(tmp_path, monkeypatch):
    published = XClipSettings().weights_path() / "tokenizer.json"
    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path))
    (copy := default_path("clip-tokenizer.json")).parent.mkdir()
    shutil.copy(published, copy)
    assert find_tokenizer() == copy
    copy.write_text("{}")
    with pytest.raises(InputError, match="not the pinned"):
        find_tokenizer()


def test_doctor_lists_all_that_is_missing_and_fetches_it_only_when_told(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = events(tmp_path, "clip", clip={"weights": "owner/model", "revision": COMMIT})
    write_params(tmp_path, params)

    def failed(*options):
        result = CliRunner().invoke(app, ["doctor", *options])
        assert "device: ok" in result.stdout
        names = [line.partition(": FAILED")[0] for line in result.stdout.splitlines() if "FAILED" in line]
        assert result.exit_code == bool(names)
        return names

    assert failed() == [
        f"mine: {n}" for n in ("clip visual", "clip text", "imagebind audio", "imagebind text")
    ]
    assert hub.requests == 0
    assert failed("--download") == ["mine: imagebind audio", "mine: imagebind text"]  # fetched by hand
    params["datasets"]["mine"]["audio"] = "none"
    write_params(tmp_path, params)
    hub.error = OSError("offline")
    assert failed() == []


@pytest.mark.parametrize(("build", "assumed"), [("cuda*", ["12"]), ("cpu*", [])])
def test_a_cuda_build_is_solved_without_a_driver(monkeypatch, build, assumed):
    if any(package.into_generic().name == "__cuda" for package in rattler.VirtualPackage.detect()):
        pytest.skip("this machine has a driver")
    found = []

    async def solve(channels, packages, virtual_packages):
        generic = [package.into_generic() for package in virtual_packages]
        found.extend(str(package.version) for package in generic if package.name == "__cuda")

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", lambda *_: asyncio.sleep(0))
    asyncio.run(DETECTRON2._install([f"pytorch {build}"]))
    assert found == assumed
