"""Clips of videos whose brightness counts the frames, and whose sound marks one second."""

import json

import av
import numpy as np
import pytest

from momentgraph.media.clips import cut_clip
from momentgraph.media.container import probe
from momentgraph.media.pictures import read_frames
from momentgraph.media.sound import read_windows
from momentgraph.utils.errors import MediaError
from support.media import grey, tone, write_media


def shown(path):
    with av.open(path) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24").mean()) for frame in file.decode(video=0)]


@pytest.mark.parametrize(
    ("name", "codec", "sound_codec"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.mkv", "libx264", "flac"),
        ("a.avi", "libx264", "pcm_s16le"),
        ("a.avi", "mpeg4", "pcm_s16le"),
        ("a.ts", "libx264", "aac"),
    ],
)
def test_a_clip_holds_exactly_the_frames_and_the_sound_of_its_span(tmp_path, name, codec, sound_codec):
    sound = tone(12, channels=2) * [[1], [0]] * (np.arange(12 * 16000) // 16000 == 9)
    frames = [grey(20 * (number % 12)) for number in range(120)]
    options = {"codec": codec, "sound_codec": sound_codec, "encoder": {"g": "14"}}
    video = write_media(tmp_path / name, frames, sound=sound, **options)
    late = 0.064 * (name == "a.ts")  # the container starts with the sound's priming
    cut_clip(video, 8.3 + late, 10.5 + late, clip := tmp_path / "out/clip.mp4")
    times, levels = np.transpose(shown(clip))
    np.testing.assert_allclose(levels, [20 * (number % 12) for number in range(83, 105)], atol=5)
    np.testing.assert_allclose(times, np.arange(22) / 10, atol=1e-3)
    with av.open(clip) as file:
        assert [stream.codec_context.name for stream in file.streams] == ["h264", "aac"]
        assert file.duration / 1e6 == pytest.approx(2.2, abs=0.002)
        left, right = np.concatenate([frame.to_ndarray() for frame in file.decode(audio=0)], axis=1)
    assert np.flatnonzero(abs(left) > 0.2)[[0, -1]] / 48000 == pytest.approx([0.7, 1.7], abs=0.004)
    assert abs(right).max() < 0.05


def test_a_span_within_frames_of_uneven_length_keeps_their_times(tmp_path):
    video = write_media(tmp_path / "a.mkv", [grey(n * 50) for n in range(5)], stamps=[0, 1, 1.1, 4, 6])
    cut_clip(video, 0.5, 5, clip := tmp_path / "clip.mp4")
    np.testing.assert_allclose(shown(clip), [(0, 0), (0.5, 50), (0.6, 100), (3.5, 150)], rtol=0.05, atol=1e-3)
    assert probe(clip).duration_seconds == pytest.approx(4.5)
    with pytest.raises(MediaError, match="has no such span"):
        cut_clip(video, 7, 8, clip)


def test_awkward_files_give_clips_that_look_and_sound_the_same(tmp_path, shared_data):
    for name in json.loads((shared_data / "awkward_media/manifest.json").read_text()):
        video, clip = shared_data / "awkward_media" / name, tmp_path / "clip.mp4"
        start = min(1.0, (info := probe(video)).duration_seconds / 2)
        cut_clip(video, start, start + 0.2, clip)
        if info.has_picture:
            (ours,), (theirs,) = read_frames(clip, [0.01]), read_frames(video, [start + 0.01])
            assert 0 <= ours.width - theirs.width <= 1 and 0 <= ours.height - theirs.height <= 1, name
            brightness = np.float32(ours.crop((0, 0, *theirs.size)).convert("L"))
            assert np.abs(brightness - theirs.convert("L")).mean() < 4, name
        if info.has_sound:
            (ours,), (theirs,) = (read_windows(p, [t], 0.2, 4000) for p, t in ((clip, 0), (video, start)))
            assert theirs.std() < 1e-3 or np.corrcoef(ours, theirs)[0, 1] > 0.9, name
