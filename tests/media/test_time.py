from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.media.container import probe
from momentgraph.media.pictures import read_frames
from momentgraph.media.sound import read_windows
from momentgraph.utils.intervals import overlap_seconds, time_grid
from support.media import grey, levels, remux, tone, write_media


@given(st.floats(0.01, 500), st.floats(0.1, 5))
def test_the_grid_covers_the_video_without_gaps(duration, step):
    times = time_grid(duration, step)
    assert (times[0, 0], times[-1, 1]) == (0, duration)
    assert np.array_equal(times[1:, 0], times[:-1, 1])
    assert np.all((np.diff(times) > 0) & (np.diff(times) <= step + 1.1e-3))


@given(st.integers(1, 5000), st.sampled_from([0.1, 0.5, 1.0, 32 / 24, 2.0]), st.sampled_from([-1, 0, 1]))
def test_the_grid_opens_a_row_for_a_frame_more_but_not_for_rounding(rows, step, frames_more):
    for rounding in (-5e-4, 0, 5e-4):
        times = time_grid(rows * step + frames_more / 240 + rounding, step)
        assert len(times) == rows + (frames_more > 0)
        np.testing.assert_allclose(times[:, 0] / step, np.arange(len(times)), atol=1e-9)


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


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    whole = write_media(tmp_path / "whole.mp4", [grey(5 * n) for n in range(40)])
    trimmed = remux([whole], tmp_path / "a.mp4", lambda packet: -1.5)
    assert probe(trimmed).duration_seconds == pytest.approx(2.5)
    assert levels(trimmed, [0, 1, 2.45]) == pytest.approx([75, 125, 195], abs=2.4)


@pytest.mark.parametrize("name", ["a.avi", "a.h264", "a.mpg"])
def test_reordered_frames_without_timestamps_keep_their_times(tmp_path, name):
    frames = [grey(8 * n) for n in range(30)]
    path = write_media(tmp_path / name, frames, rate=25, encoder={"b_strategy": "0", "sc_threshold": "0"})
    assert levels(path, (np.arange(30) + 0.5) / 25) == pytest.approx(8 * np.arange(30), abs=3.9)
    assert probe(path).duration_seconds == pytest.approx(1.2, abs=0.041)


@pytest.mark.parametrize("second_start", [0, 5000])
def test_joined_broadcasts_play_one_after_the_other(tmp_path, second_start):
    first = write_media(tmp_path / "1.ts", [grey(50)] * 20, sound=0 * tone(2))
    second = write_media(tmp_path / "2.ts", [grey(200, 64)] * 20, sound=tone(2), aspect=Fraction(3, 2))
    second = remux([second], tmp_path / "3.ts", lambda packet: second_start)
    (path := tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert probe(path).duration_seconds == pytest.approx(4.15, abs=0.15)
    assert levels(path, [0.5, 1.5, 2.5, 3.5]) == pytest.approx([50, 50, 200, 200], abs=3)
    assert [frame.size for frame in read_frames(path, [1, 3])] == [(32, 32), (96, 64)]
    loudness = [window.std() for window in read_windows(path, np.array([0.5, 2.5]), 1.0, 16000)]
    assert loudness == pytest.approx([0, 0.354], abs=0.03)
