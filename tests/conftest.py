"""Shared fixtures. Nothing here imports DVC, PyAV or spaCy, which the GPU tests do without."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from momentgraph.utils.files import cache_folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DOWNLOADS = ("allennlp", "detectron2", "hub", "spacy")
REAL_CACHE = cache_folder()


def make_cache(folder):
    """An empty cache that still finds the downloaded models and environments."""
    folder.mkdir(exist_ok=True)
    for name in DOWNLOADS:
        (REAL_CACHE / name).mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(REAL_CACHE / name, target_is_directory=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def session_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOMENTGRAPH_CACHE", str(make_cache(tmp_path_factory.mktemp("cache"))))
        patch.setenv("MOMENTGRAPH_DEVICE", "cpu")
        patch.setenv("DVC_NO_ANALYTICS", "1")
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """Call it to start again with nothing cached."""

    def start():
        monkeypatch.setenv("MOMENTGRAPH_CACHE", str(make_cache(tmp_path_factory.mktemp("cache"))))

    start()
    return start


@pytest.fixture(scope="session")
def shared_data():
    if not (folder := os.environ.get("MOMENTGRAPH_TEST_DATA")):
        pytest.skip("needs third-party data; set MOMENTGRAPH_TEST_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_imagebind(tmp_path_factory):
    """A random checkpoint of the published layout, narrow and shallow."""
    from support.imagebind_checkpoint import save_random_checkpoint

    return save_random_checkpoint(tmp_path_factory.mktemp("weights") / "imagebind.pth", full_size=False)


@pytest.fixture(scope="session")
def tiny_xclip(tmp_path_factory):
    from support.hub_models import save_xclip

    return save_xclip(tmp_path_factory.mktemp("xclip"))


@pytest.fixture(scope="session")
def tiny_detr(tmp_path_factory):
    from support.hub_models import save_detr

    return save_detr(tmp_path_factory.mktemp("detr"))


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    from support.hub_models import save_clip

    return save_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def tiny_siglip2(tmp_path_factory):
    from support.hub_models import save_siglip2

    return save_siglip2(tmp_path_factory.mktemp("siglip2"))


@pytest.fixture(scope="session")
def tiny_sentence_transformer(tmp_path_factory):
    from support.hub_models import save_sentence_transformer

    return save_sentence_transformer(tmp_path_factory.mktemp("words"))


@pytest.fixture(scope="session")
def tiny_dual_encoder(tmp_path_factory):
    from support.dual_encoders import save_dual_encoder

    return save_dual_encoder(tmp_path_factory.mktemp("dual"), "videoprism")[0]


@pytest.fixture(scope="session")
def tiny_clap(tmp_path_factory):
    from support.hub_models import save_clap

    return save_clap(tmp_path_factory.mktemp("clap"))


@pytest.fixture(scope="session")
def random_i3d(tmp_path_factory):
    from support.i3d import save_random_i3d

    return save_random_i3d(tmp_path_factory.mktemp("i3d") / "rgb_imagenet.pt")


@pytest.fixture(scope="session")
def faster_rcnn(tmp_path_factory, shared_data):
    """Settings for a random full-size checkpoint, small enough in pictures and proposals for a CPU."""
    from momentgraph.utils.environments import DETECTRON2
    from support.faster_rcnn import save_random_detector

    if not DETECTRON2.is_set_up():
        pytest.skip("needs `momentgraph setup detectron2`")
    weights = save_random_detector(tmp_path_factory.mktemp("detector") / "faster_rcnn_from_caffe_attr.pkl")
    labels = shared_data / "annotations" / "vocab" / "vg1600_objects.txt"
    return {"weights": str(weights), "labels": labels, "proposals": 2, "short_side": 96}
