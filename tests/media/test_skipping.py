"""Frames that are reached by skipping equal those of decoding every frame."""

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from momentgraph.media import pictures
from momentgraph.media.container import open_media
from momentgraph.media.pictures import read_frames, read_key_frames
from momentgraph.media.skipping import wanted_frames
from support.media import grey, remux, write_media

X264 = "keyint=12:min-keyint=12:scenecut=0:b-adapt=0"
KINDS = {
    "closed.mp4": ("libx264", {"x264-params": X264}),
    "open.mkv": ("libx264", {"x264-params": f"{X264}:open-gop=1"}),
    "open.ts": ("libx264", {"x264-params": f"{X264}:open-gop=1"}),
    "edited.mp4": ("libx264", {"x264-params": f"{X264}:open-gop=1"}),
    "refresh.mp4": ("libx264", {"x264-params": f"{X264}:intra-refresh=1"}),
    "hevc.mp4": ("libx265", {"x265-params": f"{X264}:log-level=0", "preset": "ultrafast"}),
    "vp8.webm": ("libvpx", {"g": "12"}),
    "mpeg4.mkv": ("mpeg4", {"g": "12", "bf": "2"}),
}


def panning(count):
    texture = (
        np.random.default_rng(0).integers(256, size=(8, 30, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    )
    return [texture[:, n : n + 64] for n in range(count)]


def every_frame(path):
    with av.open(path) as container:
        start = container.start_time / av.time_base
        return [(frame.time - start, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def on_screen(every, times):
    return [([every[0][1]] + [pixels for shown, pixels in every if shown <= time])[-1] for time in times]


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    folder, (codec, encoder) = tmp_path_factory.mktemp("skipping"), KINDS[request.param]
    stamps = np.random.default_rng(0).uniform(0.02, 0.15, 100).cumsum().round(2)
    path = write_media(folder / request.param, panning(100), stamps=stamps, codec=codec, encoder=encoder)
    if request.param == "edited.mp4":
        path = remux([path], folder / "a.mp4", lambda packet: -stamps[17])
    return path, every_frame(path)


@settings(max_examples=25)
@given(st.lists(st.integers(-5, 1000), min_size=1, max_size=25), st.sampled_from([1, 3]))
def test_skipping_never_changes_a_wanted_frame(video, hundredths, threads):
    (path, every), times = video, (np.sort(hundredths) / 100 + 0.0002).tolist()
    assert np.array_equal(list(read_frames(path, times, threads=threads)), on_screen(every, times))


@pytest.mark.parametrize("codec", ["libx264", "libvpx"])
def test_frames_that_nothing_wanted_depends_on_are_not_decoded(tmp_path, codec):
    encoder = {"g": "10", "keyint_min": "10", "bf": "0"}
    with open_media(write_media(tmp_path / "a.mkv", panning(100), codec=codec, encoder=encoder)) as container:
        frames = wanted_frames(container.demux(), container.streams.video[0].codec_context, [2250, 7150])
        assert [frame.pts for frame in frames] == [0, 2000, 2100, 2200, 7000, 7100]


def test_a_damaged_stream_is_concealed_as_in_plain_decoding_on_any_number_of_threads(tmp_path, monkeypatch):
    path = write_media(tmp_path / "a.mkv", panning(40), encoder={"x264-params": X264})
    with av.open(path) as container:
        key_frame = bytes([packet for packet in container.demux() if packet.is_keyframe][1])
    path.write_bytes(path.read_bytes().replace(key_frame, key_frame[:100].ljust(len(key_frame), b"\xff")))
    times, decode, plain_passes = [0.55, 1.55, 2.15, 3.55], pictures.decode, []
    monkeypatch.setattr(pictures, "decode", lambda packets: plain_passes.append(1) or decode(packets))
    alone, together = (list(read_frames(path, times, threads=threads)) for threads in (1, 4))
    assert len(plain_passes) == 2
    assert np.array_equal(alone, together)


def test_key_frames_stand_for_the_times_after_them(tmp_path):
    path = write_media(tmp_path / "a.mp4", [grey(5 * n) for n in range(40)], encoder={"x264-params": X264})
    seen = [np.asarray(frame).mean() for frame in read_key_frames(path, [0.5, 1.5, 3.0])]
    assert seen == pytest.approx([0, 60, 120], abs=2.4)
