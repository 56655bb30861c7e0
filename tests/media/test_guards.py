"""A file can neither lead the decoder elsewhere nor ask too much of it."""

import select
import socket
import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from momentgraph.media.container import probe
from momentgraph.media.pictures import read_stills
from momentgraph.media.sound import read_windows
from momentgraph.utils.errors import MediaError
from support.media import grey, levels, remux, tone, write_media

HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
POINTERS = {
    "hls": HLS.format("other.ts"),
    "remote hls": HLS.format("http://127.0.0.1:{port}/other.ts"),
    "concat": "ffconcat version 1.0\nfile other.ts\n",
    "sdp": "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=a\nc=IN IP4 127.0.0.1\nt=0 0\nm=video {port} RTP/AVP 33\n",
    "dash": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet>'
    "<Representation><BaseURL>http://127.0.0.1:{port}/other.ts</BaseURL></Representation>"
    "</AdaptationSet></Period></MPD>",
}
YEAR = 365 * 86400


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
@pytest.mark.parametrize("kind", POINTERS)
def test_a_playlist_opens_neither_file_nor_address(tmp_path, kind, name):
    write_media(tmp_path / "other.ts", [grey(9)] * 10)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (path := tmp_path / name).write_text(POINTERS[kind].format(port=listener.getsockname()[1]))
        with pytest.raises(MediaError, match="cannot be decoded"):
            probe(path)
        assert select.select([listener], [], [], 0)[0] == []


def test_a_name_is_never_a_pattern_or_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(grey(200)).save("1.png")
    write_media(tmp_path / "other.ts", [grey(200)] * 10)
    for name in ("%d.mp4", "concat:other.ts"):
        path = write_media(tmp_path / "a.mp4", [grey(50)]).rename(name)
        assert levels(path, [0]) == pytest.approx([50], abs=2)
    with pytest.raises(MediaError, match="playlist"):
        probe(path.rename("%d.png"))


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def test_a_movie_cannot_take_its_frames_from_another_file(tmp_path):
    whole = write_media(tmp_path / "other.mov", [grey(200)] * 10).read_bytes()
    # A Macintosh alias: one folder up from the movie and one down to the target, whose path is field 2.
    alias = bytes(130) + struct.pack(">HH", 1, 1) + bytes(16) + b"\0\2\0\x0cab/other.mov\xff\xff\0\0"
    inside, outside = box(b"url ", b"\0\0\0\1"), box(b"alis", bytes(4) + alias)
    index = bytearray(whole[whole.rindex(b"moov") - 4 :].replace(inside, outside))
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        size = struct.unpack_from(">I", index, at := index.index(kind) - 4)[0]
        struct.pack_into(">I", index, at, size + len(outside) - len(inside))
    (path := tmp_path / "a.mov").write_bytes(index)
    with av.open(str(path), options={"enable_drefs": "1"}) as container:
        assert len(list(container.decode(video=0))) == 10
    with pytest.raises(MediaError):
        levels(path, [0])


def test_a_day_long_recording_passes(tmp_path):
    path = write_media(tmp_path / "a.mkv", [grey(50), grey(200)], stamps=[0, 86400])
    assert probe(path).duration_seconds == pytest.approx(86400, abs=0.2)
    assert levels(path, [86399, 86400]) == pytest.approx([50, 200], abs=2)


@pytest.mark.parametrize(("options", "evidence"), [({}, "header"), ({"live": "1"}, "timestamps")])
def test_a_timestamp_that_jumps_by_years_is_refused(tmp_path, options, evidence):
    short = write_media(tmp_path / "a.mp4", [grey(9)] * 10, encoder={"bf": "0"})
    path = remux([short], tmp_path / "a.mkv", lambda packet: 2 * YEAR * (packet.pts > 0), **options)
    with pytest.raises(MediaError, match=rf"lasts 17,520\.0 hours by its {evidence}; the limit is 72"):
        probe(path)


def test_a_huge_frame_is_refused_even_where_the_header_hides_it(tmp_path):
    path = write_media(tmp_path / "a.mp4", [grey(9, 48)], codec="mjpeg", pixels="yuvj420p")
    # A width and a height of 16 bits each: first in the frame, then in the header.
    honest, small, huge = path.read_bytes(), struct.pack(">HH", 48, 48), struct.pack(">HH", 9000, 9000)
    path.write_bytes(honest.replace(small, huge))
    with pytest.raises(MediaError, match="has frames of 9000 x 9000; the limit is 67,108,864 pixels"):
        probe(path)
    path.write_bytes(honest.replace(small, huge, 1))
    assert probe(path).has_picture
    with pytest.raises(MediaError, match="cannot be decoded: Invalid"):
        levels(path, [0])


def test_a_table_of_more_frames_than_bytes_is_refused(tmp_path):
    content = bytearray((path := write_media(tmp_path / "a.mp4", [grey(9)] * 3)).read_bytes())
    struct.pack_into(">II", content, content.index(b"stsz") + 8, 1, 50_000_000)
    path.write_bytes(content)
    with pytest.raises(MediaError, match=f"lists 50,000,000 frames in {len(content):,} bytes"):
        probe(path)


def test_pixels_stretched_into_a_sliver_are_refused(tmp_path):
    with pytest.raises(MediaError, match="has frames of 2560 x 64; the limit is 32 times the other side"):
        levels(write_media(tmp_path / "a.mp4", [grey(9, 64)], aspect=Fraction(40)), [0])


@pytest.mark.parametrize(("side", "message"), [(9000, "has frames of 9000 x 9000"), (60000, "exceeds limit")])
def test_a_huge_still_is_refused_unread(tmp_path, side, message):
    Image.fromarray(grey(9)).save(path := tmp_path / "1.png")
    small = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    path.write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    with pytest.raises(MediaError, match=message):
        next(read_stills(tmp_path, [0]))


@pytest.mark.parametrize("rate", [1, 2_000_000_001])
def test_an_absurd_sample_rate_is_refused(tmp_path, rate):
    path = write_media(tmp_path / "a.wav", sound=tone(1), sound_codec="pcm_s16le")
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 16000), struct.pack("<I", rate), 1))
    with pytest.raises(MediaError, match=f"has sound at {rate:,} Hz"):
        next(read_windows(path, np.zeros(1), 1.0, 16000))
