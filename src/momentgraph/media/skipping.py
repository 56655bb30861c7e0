"""Decoding only what the wanted frames depend on."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import av
from av.video.frame import PictureType

# Frames are stored at most this far out of order. Beyond it, more is decoded than needed.
REORDER_PACKETS = 64
# Packets wait undecoded while a key frame may yet make them needless. This bounds their memory.
WAITING_BYTES = 64 << 20


class Irregular(Exception):
    """The stream is damaged or does not do what its packets say, so only decoding every frame is exact."""


def wanted_frames(
    packets: Iterable[av.Packet], decoder: av.VideoCodecContext, stamps: Sequence[float]
) -> Iterator[av.VideoFrame]:
    """In order, frames that include the last one at or before each of the ascending `stamps` (in ticks).

    No frame comes out while an earlier one that is wanted is missing: that raises Irregular.
    """
    awaited: set[int] = set()
    key_frames: set[int] = set()
    latest = -math.inf

    def checked(packet: av.Packet | None) -> Iterator[av.VideoFrame]:
        nonlocal latest
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            raise Irregular from None
        for frame in frames:
            if frame.pts is None or frame.pts <= latest or frame.is_corrupt:
                raise Irregular
            if frame.pts > min(awaited, default=math.inf):
                raise Irregular
            if frame.pts in key_frames and frame.pict_type != PictureType.I:
                raise Irregular
            latest = frame.pts
            awaited.discard(latest)
            key_frames.discard(latest)
            yield frame

    for packet, is_wanted, follows_gap in _needed(packets, stamps):
        assert packet.pts is not None
        if follows_gap:
            yield from checked(None)
            decoder.flush_buffers()
            key_frames.add(packet.pts)
        if (is_wanted or follows_gap) and not packet.is_discard:
            awaited.add(packet.pts)
        # Other codecs read this option only once, or let higher layers refer to skipped frames.
        if decoder.name == "h264":
            decoder.skip_frame = "DEFAULT" if is_wanted else "NONREF"
        yield from checked(packet)
    yield from checked(None)
    if awaited or latest == -math.inf:
        raise Irregular


def _needed(packets: Iterable[av.Packet], stamps: Sequence[float]) -> Iterator[tuple[av.Packet, bool, bool]]:
    """Drop what lies between a wanted packet and the last key frame before the next one.

    With each packet come whether it is wanted, and whether packets were dropped just before it.
    """
    waiting: list[av.Packet] = []
    waiting_bytes, follows_gap, is_first = 0, False, True
    for packet, is_wanted, is_entry in _marked(packets, stamps):
        if is_entry and waiting:
            waiting, waiting_bytes, follows_gap = [], 0, True
        waiting.append(packet)
        waiting_bytes += packet.size
        # These may bring parameters that the later key frames do not repeat.
        sets_up = (
            (is_first and packet.is_keyframe)
            or packet.has_sidedata("new_extradata")
            or packet.has_sidedata("palette")
        )
        if is_wanted or sets_up or waiting_bytes > WAITING_BYTES:
            for needed in waiting:
                yield needed, is_wanted and needed is packet, follows_gap
                follows_gap = False
            waiting, waiting_bytes, is_first = [], 0, False


def _marked(packets: Iterable[av.Packet], stamps: Sequence[float]) -> Iterator[tuple[av.Packet, bool, bool]]:
    """With each packet, whether it is wanted, and whether decoding may start afresh from it."""
    ahead: deque[tuple[av.Packet, int, int]] = deque()
    shown: dict[int, int] = {}  # for a stamp's number, the latest frame since the stamp before it
    first_pts = math.inf

    def is_wanted(packet: av.Packet, pts: int, number: int) -> bool:
        # The first frame also stands in for the time before it.
        is_shown = (number < len(stamps) and shown.get(number) == pts) or stamps[0] < pts == first_pts
        return is_shown and not packet.is_discard

    def mark() -> tuple[av.Packet, bool, bool]:
        packet, pts, number = ahead.popleft()
        # In an open GOP, frames stored after a key frame but shown before it need the frames before it.
        is_entry = packet.is_keyframe and not any(later[1] < pts and is_wanted(*later) for later in ahead)
        return packet, is_wanted(packet, pts, number), is_entry

    for packet in packets:
        if not packet.size:
            continue
        if (pts := packet.pts) is None:
            raise Irregular
        if packet.dts is not None and packet.dts > max(stamps[-1], first_pts):
            break
        number = bisect_left(stamps, pts)
        if not packet.is_discard:
            shown[number], first_pts = max(shown.get(number, pts), pts), min(first_pts, pts)
        ahead.append((packet, pts, number))
        if len(ahead) > REORDER_PACKETS:
            yield mark()
    while ahead:
        yield mark()
