"""What becomes of a video that lacks its sound, or its last frames."""

import numpy as np
import pytest

from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.extractors.catalogue import ImageBindSettings
from momentgraph.features.extraction import Extraction
from momentgraph.media import probing
from momentgraph.media.container import MediaInfo
from momentgraph.media.source import Source
from momentgraph.stages.extract import _source
from momentgraph.utils.errors import InputError
from support.media import grey, noise_clip, write_media


@pytest.fixture
def prepare(tmp_path):
    noise_clip(tmp_path / "heard.mp4", 2, seed=0)
    noise_clip(tmp_path / "mute.mp4", 2, seed=1, sound=False)

    def run(task, *rule):
        column = "label" if task == "events" else "sentence"
        (tmp_path / "a.csv").write_text(f"video,start,end,{column}\nheard,0,1,dog\nmute,0,1,bell\n")
        return prepare_dataset([tmp_path / "a.csv"], tmp_path, task, *rule)

    return run


def test_a_video_without_sound_is_skipped_or_ends_the_run_and_grounding_takes_it(prepare):
    assert [video.problem for video in prepare("events").videos.values()] == [None, "has no sound"]
    with pytest.raises(InputError, match=r"have no sound:\n  mute\.mp4$"):
        prepare("events", "fail")
    assert prepare("grounding", "fail").problems == ()


def test_on_request_it_is_heard_as_silence_and_counted(prepare, tmp_path, tiny_imagebind):
    dataset = prepare("events", "silence")
    assert dataset.notes == ("Videos without sound, which are heard as silence: 1 of 2.",)
    extraction = Extraction(ImageBindSettings(weights=str(tiny_imagebind)), "audio")
    mute = _source(tmp_path, dataset.videos["mute"], "audio")
    quiet = write_media(tmp_path / "quiet.mp4", [grey(0)] * 20, sound=np.zeros((1, 32000)))
    assert np.array_equal(extraction.stream(mute).values, extraction.stream(Source(quiet)).values)
    # Another data set, which skips such videos, does not find these features in the cache.
    assert extraction.encode({"a": Source(mute.path)}).failed == {"a": "has no sound"}


def test_a_small_shortfall_is_recorded(prepare, monkeypatch):
    monkeypatch.setattr(probing, "remembered_probe", lambda path: MediaInfo(1.7, True, True, 0.3))
    assert prepare("events").problems[0] == "heard.mp4 lacks its last 0.3 s; the rest is used"
