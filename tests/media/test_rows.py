"""Picture and sound as the rows that a tower reads."""

import json

import av
import numpy as np
import psutil
import pytest
from torch import nn

from momentgraph.extractors.base import Pictures, Sound, Tower
from momentgraph.extractors.common.filterbank import log_mel
from momentgraph.extractors.imagebind import spectrogram
from momentgraph.features.runner import prepared_rows
from momentgraph.media.container import probe
from momentgraph.media.source import Source
from momentgraph.utils.errors import MediaError
from support.media import grey, remux, tone, write_media

BRIGHTNESS = Tower(Pictures(), lambda frames: np.mean(frames[0].resize((4, 4))), nn.Identity)
LOUDNESS = Tower(Sound(8000), np.std, nn.Identity)


def rows_of(path, tower, step=1.0):
    return tuple(map(np.array, zip(*prepared_rows(Source(path), tower, step), strict=True)))


def looped(second, path, seconds):
    """A file of one second, over and over."""
    with av.open(second) as source, av.open(path, "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        packets = [packet for packet in source.demux() if packet.size]
        for start in range(seconds):
            for packet in packets:
                copy = av.Packet(packet)
                copy.stream, copy.time_base, copy.is_keyframe = (
                    streams[packet.stream_index],
                    packet.time_base,
                    True,
                )
                copy.pts = copy.dts = packet.pts + round(start / packet.time_base)
                copy.duration = packet.duration
                output.mux(copy)
    return path


def test_memory_barely_depends_on_duration_and_the_rows_not_at_all(tmp_path):
    """Held at once, the 40 minutes would be 160 MB of pictures, or 77 MB of samples."""
    sound = {"sound": tone(1, rate=8000), "sound_rate": 8000, "sound_codec": "pcm_u8"}
    second = write_media(tmp_path / "a.mov", [grey(90, 128)], rate=1, **sound)
    short, long = (looped(second, tmp_path / f"{seconds}.mov", seconds) for seconds in (60, 2400))
    for tower in (BRIGHTNESS, LOUDNESS):
        expected, process = rows_of(short, tower)[1][0], psutil.Process()
        before = process.memory_info().rss
        for (start, _), value in prepared_rows(Source(long), tower, 1.0):
            assert value == expected
            assert start % 100 or process.memory_info().rss - before < 20e6
        assert start == 2399


@pytest.mark.parametrize(("frames", "rows"), [(95, 3), (96, 3), (97, 4)])
def test_both_streams_have_the_same_rows_around_a_whole_number_of_windows(tmp_path, frames, rows):
    path = write_media(tmp_path / "a.mp4", [grey(9)] * frames, rate=24, sound=tone(frames / 24))
    seen, heard = (rows_of(path, tower, 32 / 24)[0] for tower in (BRIGHTNESS, LOUDNESS))
    assert np.array_equal(seen, heard)
    assert (len(seen), seen[-1, 1]) == (rows, pytest.approx(frames / 24, abs=1e-3))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_flash_and_a_beep_share_a_row_though_the_sound_starts_late(tmp_path, name):
    flash = [grey(255 * (40 <= number < 50)) for number in range(60)]
    beep = np.concatenate([0 * tone(3.5), tone(1), 0 * tone(1)], axis=1)
    path = write_media(tmp_path / name, flash, sound=beep, sound_start=0.5)
    (times, seen), (sound_times, heard) = (rows_of(path, tower) for tower in (BRIGHTNESS, LOUDNESS))
    assert np.array_equal(times, sound_times)
    assert times[seen > 128].tolist() == times[heard > 0.1].tolist() == [[4, 5]]


@pytest.mark.parametrize(("seconds", "rows"), [(0.023, 1), (1, 1), (10.02, 11)])
def test_short_sound_is_padded_to_a_second_and_imagebind_hears_that_twice(tmp_path, seconds, rows):
    path = write_media(tmp_path / "a.wav", sound=(samples := tone(seconds)), sound_codec="pcm_f32le")
    times, heard = rows_of(path, Tower(Sound(16000), spectrogram, nn.Identity))
    last = np.pad(samples[0], (0, 16000 * rows - samples.size))[-16000:].astype(np.float32)
    assert (heard.shape, times[-1, 1]) == ((rows, 128, 204), pytest.approx(seconds))
    np.testing.assert_allclose(9.138 * heard[-1, :, :198] - 4.268, log_mel(np.tile(last, 2)), atol=1e-4)


def test_a_row_of_many_frames_holds_them_scaled(tmp_path):
    tower = Tower(Pictures(3, short_side=8), lambda frames: np.stack(frames), nn.Identity)
    path = write_media(tmp_path / "a.mp4", [grey(50), grey(200)], rate=2)
    rows = rows_of(path, tower)[1]
    np.testing.assert_allclose(rows, [[grey(50, 8), grey(200, 8), grey(200, 8)]], atol=2)


def test_of_several_video_tracks_a_single_frame_is_the_last_choice(tmp_path):
    tracks = [write_media(tmp_path / f"{count}.mp4", [grey(10 * count)] * count) for count in (1, 10, 20)]
    times, seen = rows_of(remux(tracks, tmp_path / "a.mp4"), BRIGHTNESS)
    assert (times.tolist(), *seen) == ([[0, 1]], pytest.approx(100, abs=2))


def test_every_awkward_file_gives_a_row_for_each_second_or_lacks_that_stream(shared_data):
    folder = shared_data / "awkward_media"
    for name, entry in json.loads((folder / "manifest.json").read_text()).items():
        for tower, stream in [(BRIGHTNESS, "video"), (LOUDNESS, "audio")]:
            if entry["media"].get(stream):
                times, values = rows_of(folder / name, tower)
                assert times[:, 0].tolist() == list(range(len(times))), name
                assert times[-1, 1] == probe(folder / name).duration_seconds, name
                assert values.max() > 0, name
            else:
                with pytest.raises(MediaError, match=r"has no (picture|sound)$"):
                    rows_of(folder / name, tower)
