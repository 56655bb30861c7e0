from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.errors import MediaError
from momentgraph.media.container import probe
from momentgraph.media.grid import overlap_seconds, time_grid
from momentgraph.media.pictures import read_frames
from tests.support.media import grey, tone, write_media


def levels(path, times):
    return [np.asarray(frame).mean() for frame in read_frames(path, times)]


@given(st.floats(0.01, 500), st.floats(0.1, 5))
def test_the_grid_covers_the_video_without_gaps(duration, step):
    times = time_grid(duration, step)
    assert (times[0, 0], times[-1, 1]) == (0, duration)
    assert np.array_equal(times[1:, 0], times[:-1, 1])
    assert np.all((np.diff(times) > 0) & (np.diff(times) <= step + 1.1e-3))


def test_overlap():
    assert overlap_seconds(np.array([[0.0, 2], [2, 4]]), np.array([[1.5, 3], [4, 5]])).tolist() == [
        [0.5, 0],
        [1, 0],
    ]


@pytest.mark.parametrize(("frames", "rows"), [(1, 1), (31, 1), (32, 1), (33, 2)])
def test_the_last_partial_window_is_kept(tmp_path, frames, rows):
    duration = probe(write_media(tmp_path / "a.mp4", [grey(9)] * frames, rate=24)).duration_seconds
    assert duration == pytest.approx(frames / 24, abs=1e-3)
    assert len(time_grid(duration, 32 / 24)) == rows


@pytest.mark.parametrize("rate", [15, 25, 30000 / 1001, 60])
def test_a_flash_falls_in_the_same_row_at_every_frame_rate(tmp_path, rate):
    frames = [grey(255 * (3 <= number / rate < 4)) for number in range(round(5 * rate))]
    seen = levels(write_media(tmp_path / "a.mp4", frames, rate=rate), np.arange(5) + 0.5)
    assert seen == pytest.approx([0, 0, 0, 255, 0], abs=3)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx")])
@pytest.mark.parametrize("start", [0, 7.25])
def test_frames_are_chosen_by_presentation_time(tmp_path, name, codec, start):
    stamps = np.array([0, 0.1, 0.2, 2.0, 2.1, 4.5, 4.6])
    path = write_media(tmp_path / name, [grey(30 * n) for n in range(7)], stamps=stamps + start, codec=codec)
    assert levels(path, [0, 0.15, 1.9, 2.0, 4.4, 4.55, 9]) == pytest.approx(
        [0, 30, 60, 90, 120, 150, 180], abs=6
    )
    assert probe(path).duration_seconds == pytest.approx(4.7, abs=0.11)


def test_non_square_pixels_are_stretched_as_a_player_does(tmp_path):
    path = write_media(tmp_path / "a.mp4", [grey(9)], aspect=Fraction(3, 2))
    assert next(read_frames(path, [0])).size == (48, 32)


def test_a_rotated_copy_is_turned_upright(shared_data):
    import av

    for name, quarter_turns in [("video_0", 0), ("video_90", -1), ("video_180", 2), ("video_270", 1)]:
        path = shared_data / "awkward_media" / "decord" / f"{name}.mov"
        with av.open(path) as container:
            stored = next(container.decode(video=0)).to_ndarray(format="rgb24")
        assert np.array_equal(next(read_frames(path, [0])), np.rot90(stored, quarter_turns))


def test_awkward_files_have_the_length_that_a_player_shows(shared_data):
    import json

    folder = shared_data / "awkward_media"
    for name, entry in json.loads((folder / "manifest.json").read_text()).items():
        media, info = entry["media"], probe(folder / name)
        assert info.duration_seconds == pytest.approx(media["duration"], abs=0.07), name
        assert (info.has_picture, info.has_sound) == ("video" in media, bool(media["audio"])), name


def test_codec_padding_does_not_lengthen_a_clip(tmp_path):
    path = write_media(tmp_path / "a.mp4", [grey(9)] * 20, sound=tone(2))
    assert probe(path).duration_seconds == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize("content", [b"", b"not a video" * 99])
def test_a_file_that_is_no_video_is_refused(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(MediaError, match="cannot be decoded"):
        probe(tmp_path / "a.mp4")


def test_a_cut_off_file_is_used_only_if_little_is_lost(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(100, 32, 32, 3), dtype=np.uint8)
    whole = write_media(tmp_path / "a.mp4", frames, container={"movflags": "faststart"}).read_bytes()
    (tmp_path / "a.mp4").write_bytes(whole[:-40])
    assert (
        len(levels(tmp_path / "a.mp4", time_grid(probe(tmp_path / "a.mp4").duration_seconds, 1)[:, 1])) == 10
    )
    (tmp_path / "a.mp4").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(MediaError, match=r"cut off after \d\.\d of 10\.0 s"):
        probe(tmp_path / "a.mp4")


def test_skipping_unwanted_frames_never_changes_a_wanted_one(tmp_path):
    import av

    random = np.random.default_rng(0)
    texture, stamps = (
        random.integers(256, size=(8, 40, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1),
        random.uniform(0.02, 0.2, 80).cumsum().round(3),
    )
    path = write_media(
        tmp_path / "a.mp4", [texture[:, n : n + 64] for n in range(80)], stamps=stamps - stamps[0]
    )
    with av.open(path) as container:
        every = [
            (frame.time, frame.pict_type, frame.to_ndarray(format="rgb24"))
            for frame in container.decode(video=0)
        ]
    assert av.video.frame.PictureType.B in {kind for _, kind, _ in every}
    for count in (1, 5, 30, 200):
        times = np.sort(random.integers(0, 1000, count) / 100 + 0.0002).tolist()
        expected = [[pixels for shown, _, pixels in every if shown <= time][-1] for time in times]
        assert np.array_equal(list(read_frames(path, times)), expected)
