"""Opening a media file: its streams, its clock and its true length."""

import errno
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from momentgraph.media.boxes import check_frame_counts
from momentgraph.media.content import ContentHash
from momentgraph.media.splices import check_stream_ids, join_splices
from momentgraph.utils.errors import MediaError, UnreachableError
from momentgraph.utils.limits import PIXELS, check_duration, check_frame_size

# Demuxers that read the one file alone. Playlists, scripts and image sequences name other files or addresses.
FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpegts,mpeg,mxf,ogg,asf,rm,dv,wtv,nut,dhav,ivf,gif,apng,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,obu,mjpeg,jpeg_pipe,png_pipe,wav,w64,aiff,caf,au,flac,wv,mp3,aac,ac3,eac3,amr"
)
GUARDS = {"format_whitelist": FORMATS, "protocol_whitelist": "file", "max_pixels": str(PIXELS.most)}
# A file may lack this much of what its header promises, or hold this much that does not decode.
TOLERATED_LOSS_SECONDS = 1.0
# Audio codecs fill their last packet with silence, which the header rightly leaves out.
CODEC_PADDING_SECONDS = 0.15
PASSING_ERRORS = {errno.ENOENT, errno.EACCES, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EMFILE}
UNKNOWN_AVI_FRAMES = 1 << 30  # what a recorder writes that cannot go back to the header


@dataclass(frozen=True)
class MediaInfo:
    duration_seconds: float
    has_picture: bool
    has_sound: bool
    missing_seconds: float = 0.0  # promised by the header, but not there
    picture_sha256: str | None = field(default=None, compare=False)  # the same in any container
    sound_sha256: str | None = field(default=None, compare=False)


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open a file. A failure inside the block is a MediaError, and an UnreachableError if it may pass."""
    try:
        with _open(path) as container:
            yield container
    except MediaError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if _may_pass(error, path):
            raise UnreachableError(f"cannot be read: {reason}") from None
        raise MediaError(f"cannot be decoded: {reason}") from None


def _may_pass(error: Exception, path: Path) -> bool:
    """Tell a failure of the system from a broken file. FFmpeg reports some broken files as I/O errors too."""
    if not isinstance(error, av.FFmpegError):
        return isinstance(error, OSError)
    if error.errno in (errno.EIO, errno.EPERM):
        try:
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        except OSError:
            return True
    return error.errno in PASSING_ERRORS


def _open(path: Path) -> InputContainer:
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise MediaError("is not a file")
        with path.open("rb") as file:
            head = file.read(8)
            check_frame_counts(file, status.st_size)
    except OSError as error:
        raise UnreachableError(f"cannot be read: {error.strerror}") from None
    if not head:
        raise MediaError("cannot be decoded: the file is empty")
    # Most of the cost of opening is a trial of the decoders, which MP4's tables make needless.
    options = {"codec_whitelist": "none"} if head[4:] == b"ftyp" else {}
    try:
        # An absolute path, so that a name such as "concat:a.mp4" is never read as a protocol.
        return av.open(path.absolute(), "r", options=GUARDS | options)
    except av.FFmpegError as error:
        if error.errno == errno.EINVAL:
            raise MediaError("cannot be decoded: it is a playlist, or in no supported format") from None
        raise


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """Pick the track that a player does. Cover art is no picture, and a single frame is the last resort."""
    moving = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    return min(moving, key=lambda s: (s.frames == 1, not s.disposition & Disposition.default), default=None)


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """Pick the track that a player does: the first one marked as default, or else the first."""
    tracks = container.streams.audio
    return min(
        tracks, key=lambda s: (not s.codec_context, not s.disposition & Disposition.default), default=None
    )


def start_seconds(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base


def demux(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """The packets of some streams, on a clock that runs on where recordings were joined."""
    if not container.format.flags & av.format.Flags.ts_discont.value:
        return container.demux(streams)
    indices = {stream.index for stream in streams}
    packets = join_splices(container.demux(), {stream.index for stream in _played(container)})
    return (packet for packet in packets if packet.stream_index in indices)


def probe(path: Path) -> MediaInfo:
    """Measure a file by its packets, since headers omit or overstate the length."""
    with open_media(path) as container:
        picture, played = picture_stream(container), _played(container)
        is_guessed = container.duration_estimation_method == "bitrate"
        promised = 0.0 if is_guessed else (container.duration or 0) / av.time_base
        check_duration(promised, "header")
        if picture and picture.codec_context:
            check_frame_size(picture.codec_context.width, picture.codec_context.height)
        if container.format.name == "mpegts":
            check_stream_ids(path, {stream.type: stream.id for stream in played})
        hashes = {stream.index: ContentHash(stream) for stream in played}
        ends = _end_seconds(container, hashes) if played else {}
        content = [hashes[s.index].result() if s else None for s in (picture, sound_stream(container))]
        duration = max((ends[stream.index] - start_seconds(container) for stream in played), default=0)
        if duration <= 0:
            raise MediaError("holds neither picture nor sound")
        held, whole = min(_lengths(container, ends), key=lambda pair: pair[0] - pair[1], default=(0, 0))
        has_sound = bool(container.streams.audio)
    if (missing := max(whole - held, 0.0)) > TOLERATED_LOSS_SECONDS:
        raise MediaError(f"is cut off after {max(held, 0):.1f} of {whole:.1f} s")
    if promised and 0 < duration - promised < CODEC_PADDING_SECONDS:
        duration = promised
    # A header may also count the padding.
    missing = round(missing, 3) if missing > CODEC_PADDING_SECONDS else 0.0
    return MediaInfo(round(duration, 6), picture is not None, has_sound, missing, *content)


def _lengths(container: InputContainer, ends: dict[int, float]) -> list[tuple[float, float]]:
    """Seconds that are there, and seconds that the header promises, for each promise that it makes."""
    if container.format.name.startswith("mov"):
        return [
            (ends[s.index] - _seconds(s, s.start_time), _seconds(s, s.duration)) for s in _played(container)
        ]
    if container.format.name == "avi":
        # FFmpeg shrinks the duration to suit the file's size, but keeps the count of frames.
        counted = (s for s in container.streams.video if s.frames < UNKNOWN_AVI_FRAMES)
        return [(ends[s.index], _seconds(s, s.frames)) for s in counted]
    if container.duration_estimation_method != "stream":
        return []
    # Subtitles and further tracks count towards this length, and so may a late start.
    return [(max(ends.values()) - min(start_seconds(container), 0), (container.duration or 0) / av.time_base)]


def _end_seconds(container: InputContainer, hashes: dict[int, ContentHash]) -> dict[int, float]:
    """Find where each stream's last packet ends, by stream index, and feed the packets to `hashes`."""
    origin, streams = start_seconds(container), list(container.streams)
    ticks = [_seconds(stream, 1) for stream in streams]
    ends = dict.fromkeys(range(len(streams)), origin)
    for packet in demux(container, *streams):
        if packet.size and packet.stream_index in hashes:
            hashes[packet.stream_index].update(packet)
        if packet.size and not packet.is_discard:
            index, stamp = packet.stream_index, packet.dts if packet.pts is None else packet.pts
            start = ends[index] if stamp is None else stamp * ticks[index]
            if (end := start + (packet.duration or 0) * ticks[index]) > ends[index]:
                ends[index] = end
                check_duration(end - origin, "timestamps")
    return ends


def _played(container: InputContainer) -> list[Stream]:
    return [stream for stream in (picture_stream(container), sound_stream(container)) if stream is not None]


def _seconds(stream: Stream, ticks: int | None) -> float:
    return (ticks or 0) * float(stream.time_base or 0)


def decode(packets: Iterable[av.Packet]) -> Iterator[Any]:
    """A stream's frames in presentation order, passing over a few damaged packets as a player does."""
    lost_seconds, failure, has_frames = 0.0, None, False
    for packet in packets:
        try:
            frames = packet.decode()
        except av.FFmpegError as error:
            if isinstance(stream := packet.stream, av.VideoStream):
                check_frame_size(stream.codec_context.width, stream.codec_context.height)
            lost_seconds, failure = (
                lost_seconds + float((packet.duration or 1) * (packet.time_base or 1)),
                error,
            )
            if lost_seconds > TOLERATED_LOSS_SECONDS:
                break
        else:
            has_frames |= bool(frames)
            yield from frames
    if failure and (lost_seconds > TOLERATED_LOSS_SECONDS or not has_frames):
        raise MediaError(f"cannot be decoded: {failure.strerror}")
