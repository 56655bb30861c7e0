"""Whatever changes a result changes the name that it is kept under."""

import hashlib
import os

import numpy as np
import pytest

from momentgraph.extractors.catalogue import ImageBindSettings
from momentgraph.extractors.common.encoder import BATCH_SETTING, Encoder
from momentgraph.features.extraction import Extraction
from momentgraph.features.text import embed_texts
from momentgraph.media.source import Source
from momentgraph.pipeline import layout
from momentgraph.pipeline.params import Params, validate
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import checkpoint_path
from momentgraph.utils import fingerprints as sources
from momentgraph.utils.files import write_text
from momentgraph.utils.hashing import file_sha256
from support.imagebind_checkpoint import save_random_checkpoint
from support.media import noise_clip

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def settings(tiny_imagebind):
    return ImageBindSettings(weights=str(tiny_imagebind), precision="float32")


def test_another_batch_shape_decoder_or_library_encodes_again(settings, tmp_path, monkeypatch):
    video, read = {"a": Source(noise_clip(tmp_path / "a.mp4", 1, seed=0))}, sources._read

    def encoded():
        return Extraction(settings, "visual").encode(video).encoded

    def read_edited(module, path):
        content, imports = read(module, path)
        return "edited" if module == "momentgraph.media.pictures" else content, imports

    assert (encoded(), encoded()) == (1, 0)
    monkeypatch.setenv(BATCH_SETTING, "1")
    assert encoded() == 1
    monkeypatch.setattr(sources, "_read", read_edited)
    assert encoded() == 1
    monkeypatch.setattr("momentgraph.extractors.base.Extractor.versions", lambda self: {"av": "next"})
    assert encoded() == 1


def test_a_file_at_a_fixed_length_is_kept_apart_from_the_whole(settings, tmp_path):
    path, extraction = noise_clip(tmp_path / "a.mp4", 3, seed=0), Extraction(settings, "visual")
    ends = [extraction.stream(Source(path, seconds)).times[-1, 1] for seconds in (None, 2, 5)]
    assert ends == [3, 2, 5]


def test_other_weights_or_another_order_give_their_own_text_vectors(settings, tmp_path):
    weights = save_random_checkpoint(tmp_path / "other.pth", full_size=False, seed=1)
    other = ImageBindSettings(weights=str(weights), precision="float32")
    for own, texts in ((settings, ["dog", "cat"]), (settings, ["cat", "dog"]), (other, ["dog", "cat"])):
        np.testing.assert_array_equal(embed_texts(texts, own), Encoder(own, "text").encode_texts(texts))


def test_a_file_replaced_under_its_old_size_and_date_has_a_new_hash(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_bytes(b"old")
    file_sha256(path)
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # the file system's clock moves in ticks
        path.write_bytes(b"new")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_sha256(path) == hashlib.sha256(b"new").hexdigest()


def test_a_killed_training_goes_on_only_from_the_same_inputs_code_and_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = {"events": {"datasets": ["e"], "models": ["hschg"]}, "datasets": {"e": {"demo": {"videos": 24}}}}
    plan, run = Plan(validate(Params, params), "e"), layout.Run("e", "hschg", 0)
    features, texts = layout.features("e", "audio") / "shard-0000.h5", layout.text("e", "visual")
    names = []
    for path in (run.training_stamp, layout.annotations("e"), layout.splits("e"), features, texts):
        for content in ("first", "second"):
            write_text(path, content)
            names.append(checkpoint_path(plan, run))
    assert len(set(names)) == len(names)
    assert checkpoint_path(plan, run) == names[-1] != checkpoint_path(plan, run._replace(seed=1))
