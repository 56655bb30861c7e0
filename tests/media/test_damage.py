"""A bad file gives what it holds, or a MediaError with the reason."""

import errno
import os

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from momentgraph.media.container import MediaInfo, open_media, probe
from momentgraph.media.names import list_media
from momentgraph.media.pictures import read_stills
from momentgraph.media.probing import remembered_probe
from momentgraph.media.sound import read_windows
from momentgraph.media.source import Source
from momentgraph.utils.errors import MediaError, UnreachableError
from support.media import grey, levels, noise_clip, remux, tone, write_media

NOISE = np.random.default_rng(0).integers(256, size=(100, 32, 32, 3), dtype=np.uint8)
INDEX_FIRST = {"movflags": "faststart"}


def cut(path, share):
    os.truncate(path, round(share * path.stat().st_size))
    return path


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "the file is empty"), (b"not a video" * 99, "Invalid data")]
)
def test_a_file_that_is_no_video_is_refused(tmp_path, content, reason):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(MediaError, match=f"cannot be decoded: {reason}"):
        probe(tmp_path / "a.mp4")


def test_a_file_that_lacks_its_last_frames_is_used_and_the_shortfall_known(tmp_path):
    path = write_media(tmp_path / "a.mp4", NOISE, container=INDEX_FIRST, encoder={"bf": "0"})
    expected = levels(path, [0.5, 9.45, 9.65])
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux()]
    os.truncate(path, starts[97])
    assert probe(path) == MediaInfo(9.7, has_picture=True, has_sound=False, missing_seconds=0.3)
    assert levels(path, [0.5, 9.45, 9.95]) == expected
    os.truncate(path, starts[96] + 20)
    assert levels(path, [0.5, 9.45]) == expected[:2]


@pytest.mark.parametrize(
    ("name", "container", "message"),
    [
        ("a.mp4", INDEX_FIRST, r"is cut off after [45]\.\d of 10\.0 s"),
        ("a.mkv", {}, r"is cut off after [45]\.\d of 10\.0 s"),
        ("a.avi", {}, r"is cut off after [45]\.\d of 10\.0 s"),
        ("a.mp4", {}, "cannot be decoded: Invalid data"),
    ],
)
def test_half_a_file_is_refused(tmp_path, name, container, message):
    with pytest.raises(MediaError, match=message):
        probe(cut(write_media(tmp_path / name, NOISE, container=container), 0.5))


def test_half_a_broadcast_promises_nothing_and_is_used(tmp_path):
    expected = levels(path := write_media(tmp_path / "a.ts", NOISE), [0.5, 3.5])
    assert probe(cut(path, 0.5)).duration_seconds == pytest.approx(5, abs=0.5)
    assert levels(path, [0.5, 3.5]) == expected


def test_a_download_that_ends_in_zeros_is_refused(tmp_path):
    size = (path := write_media(tmp_path / "a.mp4", NOISE, container=INDEX_FIRST)).stat().st_size
    os.truncate(cut(path, 0.5), size)
    with pytest.raises(MediaError, match="cannot be decoded: Invalid data"):
        levels(path, np.arange(10) + 0.5)


def test_metadata_that_is_not_utf8_is_ignored(tmp_path):
    path = write_media(tmp_path / "a.mp4", [grey(90)] * 10)
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(
        path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oH\xffndler").replace(b"Lavf", b"\xe9\xffvf")
    )
    assert (probe(path).duration_seconds, *levels(path, [0.5])) == pytest.approx((1, 90), abs=1.5)


def test_a_missing_decoder_is_named_and_spares_the_other_stream(tmp_path):
    whole = write_media(path := tmp_path / "a.mkv", [grey(90)] * 10, sound=tone(1)).read_bytes()
    path.write_bytes(whole.replace(b"V_MPEG4/ISO/AVC", b"V_MPEG4/ISO/XYZ"))
    assert next(read_windows(path, np.array([0.2]), 0.5, 16000)).std() == pytest.approx(0.354, abs=0.03)
    with pytest.raises(MediaError, match="has its picture in a codec that FFmpeg cannot decode"):
        levels(path, [0])
    path.write_bytes(whole.replace(b"A_AAC", b"A_XYZ"))
    assert levels(path, [0]) == pytest.approx([90], abs=2)
    with pytest.raises(MediaError, match="has its sound in a codec that FFmpeg cannot decode"):
        next(read_windows(path, np.zeros(1), 1.0, 16000))


def test_cover_art_is_no_picture(tmp_path):
    with av.open(path := tmp_path / "a.flac", "w") as container:
        sound = container.add_stream("flac", 8000, layout="mono")
        cover = container.add_stream("png", width=32, height=32, pix_fmt="rgb24")
        cover.disposition = av.stream.Disposition.attached_pic
        container.mux(cover.encode(av.VideoFrame.from_ndarray(grey(9))))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*cover.encode(None), *sound.encode(silence), *sound.encode(None)])
    with av.open(path) as container:
        assert len(container.streams.video) == 1
    assert probe(path) == MediaInfo(1.0, has_picture=False, has_sound=True)
    with pytest.raises(MediaError, match="has no picture"):
        levels(path, [0])


@pytest.fixture(scope="module", params=["a.mp4", "a.mkv", "a.ts"])
def clip(request, tmp_path_factory):
    path = noise_clip(tmp_path_factory.mktemp("damage") / request.param, 2, 0)
    return path, path.read_bytes()


@settings(max_examples=25)
@given(st.dictionaries(st.floats(0, 1, exclude_max=True), st.integers(0, 255), min_size=1, max_size=20))
def test_any_damage_gives_every_row_or_one_line(clip, damage):
    path, content = clip[0], bytearray(clip[1])
    for share, byte in damage.items():
        content[int(share * len(content))] = byte
    path.write_bytes(content)
    try:
        probe(path)
        outcome = len(levels(path, [0.5, 1.5])), len(list(read_windows(path, np.arange(2.0), 0.1, 8000)))
    except MediaError as error:
        outcome = str(error).splitlines()
    assert outcome == (2, 2) or len(outcome) == 1


def test_links_that_loop_end_and_broken_ones_are_reported(tmp_path):
    write_media((top := tmp_path / "clips") / "a" / "1.mp4", [grey(9)])
    write_media(tmp_path / "outside.mp4", [grey(9)])
    for name, target in {
        "a/up": top,
        "parent": tmp_path,
        "b": top / "a",
        "gone.mp4": "x",
        "self.mp4": "self.mp4",
    }.items():
        (top / name).symlink_to(target)
    os.mkfifo(top / "pipe.mp4")
    assert list(list_media(top)) == ["gone", "self", "a/1", "b/1"]
    assert Source(top / "gone.mp4").content() != Source(top / "self.mp4").content()
    for name, message in {
        "gone": "cannot be read: No such file",
        "self": "Too many levels",
        "pipe": "not a file",
    }.items():
        with pytest.raises(MediaError, match=message):
            probe(top / f"{name}.mp4")


def test_a_bad_folder_of_frames_is_refused(tmp_path):
    with pytest.raises(MediaError, match="has no frames"):
        next(read_stills(tmp_path, [0]))
    (tmp_path / "1.jpg").write_bytes(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 8\n")
    with pytest.raises(
        MediaError, match=r"has a frame that cannot be read, 1\.jpg: cannot identify image file$"
    ):
        next(read_stills(tmp_path, [0]))


@pytest.mark.parametrize("seconds", [3, 30])
@pytest.mark.parametrize(
    "ids", [{"mpegts_start_pid": "257"}, {"mpegts_start_pid": "512", "mpegts_service_id": "7"}]
)
def test_a_transport_stream_whose_ids_change_is_refused(tmp_path, seconds, ids):
    parts = [
        write_media(tmp_path / "a.ts", [grey(9)] * 10 * seconds, container=o).read_bytes() for o in ({}, ids)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    with pytest.raises(MediaError, match="different stream ids"):
        probe(tmp_path / "joined.ts")


def test_a_track_that_runs_beside_the_played_one_is_no_change_of_ids(tmp_path):
    short, long = (write_media(tmp_path / f"{s}.ts", [grey(s)] * 10 * s) for s in (2, 6))
    assert probe(remux([short, long], tmp_path / "both.ts")).duration_seconds == pytest.approx(2)


def test_only_a_failure_that_may_pass_is_unreachable(tmp_path):
    path = write_media(tmp_path / "a.mp4", [grey(9)])
    with pytest.raises(UnreachableError), open_media(path):
        raise OSError(errno.EIO, "Input/output error")
    # FFmpeg also gives this code for damage, which a second reading tells apart.
    with pytest.raises(MediaError) as caught, open_media(path):
        av.error.err_check(-errno.EIO)
    assert caught.type is MediaError
    with pytest.raises(UnreachableError), open_media(path):
        path.unlink()
        av.error.err_check(-errno.EIO)
    with pytest.raises(UnreachableError):
        remembered_probe(path)
