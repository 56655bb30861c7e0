"""Opening a media file: its streams, its clock and its true length."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from momentgraph.errors import MediaError

# A file may lack this much of what its header promises, or hold this much that does not decode.
TOLERATED_LOSS_SECONDS = 1.0
# Audio codecs fill their last packet with silence, which the header rightly leaves out.
CODEC_PADDING_SECONDS = 0.15


@dataclass(frozen=True)
class MediaInfo:
    duration_seconds: float
    has_picture: bool
    has_sound: bool


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    try:
        # An absolute path, so that a name such as "concat:a.mp4" is never read as a protocol.
        with av.open(str(path.absolute())) as container:
            yield container
    except av.FFmpegError as error:
        raise MediaError(f"cannot be decoded: {error.strerror}") from None


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    moving = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    return next(moving, None)


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The track that a player picks: the first one marked as default, or else the first."""
    return min(container.streams.audio, key=lambda s: not s.disposition & Disposition.default, default=None)


def start_seconds(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base


def probe(path: Path) -> MediaInfo:
    """Measure a file by its packets, since headers omit or overstate the length."""
    with open_media(path) as container:
        picture, sound = picture_stream(container), sound_stream(container)
        streams = tuple(stream for stream in (picture, sound) if stream is not None)
        ends = dict.fromkeys((stream.index for stream in streams), 0)
        for packet in container.demux(streams) if streams else ():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and not packet.is_discard:
                ends[packet.stream_index] = max(ends[packet.stream_index], stamp + (packet.duration or 0))
        end = max((float(ends[s.index] * (s.time_base or 0)) for s in streams), default=0.0)
        duration = end - start_seconds(container)
        promised = (container.duration or 0) / av.time_base
        # Subtitles and further tracks count towards the header's length, and may rightly run on.
        is_comparable = len(container.streams) == len(streams)
    if duration <= 0:
        raise MediaError("holds neither picture nor sound")
    if is_comparable and promised - max(end, duration) > TOLERATED_LOSS_SECONDS:
        raise MediaError(f"is cut off after {duration:.1f} of {promised:.1f} s")
    if 0 < duration - promised < CODEC_PADDING_SECONDS and promised:
        duration = promised
    return MediaInfo(round(duration, 6), picture is not None, sound is not None)


def decode(packets: Iterable[av.Packet]) -> Iterator[Any]:
    """A stream's frames in presentation order, passing over a few damaged packets as a player does."""
    lost_seconds = 0.0
    for packet in packets:
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            lost_seconds += float((packet.duration or 1) * (packet.time_base or 1))
            if lost_seconds > TOLERATED_LOSS_SECONDS:
                raise
