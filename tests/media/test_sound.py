import numpy as np
import pytest
import torch
import torchaudio

from momentgraph.media.sound import Resampler, read_windows
from momentgraph.utils.errors import MediaError
from support.media import grey, remux, tone, write_media


def seconds_of(path, count, **options):
    return np.stack(list(read_windows(path, np.arange(count, dtype=float), 1.0, 16000, **options)))


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100, 48000])
def test_resampling_in_pieces_equals_torchaudio_on_the_whole(rate):
    signal = np.random.default_rng(0).normal(size=round(2.3 * rate)).astype(np.float32)
    expected = torchaudio.functional.resample(torch.from_numpy(signal).double(), rate, 16000).numpy()
    resampler = Resampler(iter(np.array_split(signal, 37)), rate, 16000)
    windows = np.concatenate([resampler.read(16000 * second, 16000) for second in range(4)])
    np.testing.assert_allclose(windows, np.pad(expected, (0, 64000 - len(expected))), atol=2e-5)


@pytest.mark.parametrize(
    ("codec", "rate", "channels"),
    [("aac", 8000, 1), ("aac", 48000, 6), ("ac3", 44100, 2), ("libmp3lame", 48000, 1), ("libopus", 48000, 2)],
)
def test_any_codec_rate_and_layout_gives_the_same_tone(tmp_path, codec, rate, channels):
    path = write_media(
        tmp_path / "a.mp4", sound=tone(3, 440, rate, channels), sound_codec=codec, sound_rate=rate
    )
    middle = seconds_of(path, 3)[1]
    assert np.abs(np.fft.rfft(middle)).argmax() == 440
    assert middle.std() == pytest.approx(0.5 / 2**0.5, rel=0.2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_track_that_starts_late_keeps_its_place(tmp_path, name):
    beep_at_four = np.concatenate([np.zeros((1, 56000)), tone(1), np.zeros((1, 16000))], axis=1)
    path = write_media(tmp_path / name, [grey(9)] * 60, sound=beep_at_four, sound_start=0.5)
    assert seconds_of(path, 6).std(axis=1) == pytest.approx([0, 0, 0, 0, 0.354, 0], abs=0.03)


def test_channels_are_averaged_unless_the_first_is_asked_for(tmp_path):
    path = write_media(tmp_path / "a.wav", sound=tone(1, channels=2) * [[1], [0]], sound_codec="pcm_f32le")
    np.testing.assert_allclose(seconds_of(path, 1, first_channel=True), tone(1), atol=1e-6)
    np.testing.assert_allclose(seconds_of(path, 1), tone(1) / 2, atol=1e-6)


def test_a_silent_film_says_so(tmp_path):
    with pytest.raises(MediaError, match="has no sound"):
        seconds_of(write_media(tmp_path / "a.mp4", [grey(9)]), 1)


def test_of_several_tracks_the_default_one_is_heard(tmp_path):
    tracks = [write_media(tmp_path / f"{hertz}.m4a", sound=tone(1, hertz)) for hertz in (300, 700)]
    path = remux(tracks, tmp_path / "a.mp4")
    assert np.abs(np.fft.rfft(seconds_of(path, 1)[0])).argmax() == 300
    # The lowest bit of a track header's flags marks it as the default.
    path.write_bytes(path.read_bytes().replace(b"tkhd\0\0\0\3", b"tkhd\0\0\0\2", 1))
    assert np.abs(np.fft.rfft(seconds_of(path, 1)[0])).argmax() == 700
