"""One clock for broadcast streams, whose timestamps start afresh where recordings were joined."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

import av

from momentgraph.utils.errors import MediaError

# Timestamps that go back, or forward, by more than this belong to another recording.
BACK_SECONDS, FORWARD_SECONDS = 0.5, 60.0
# Picture and sound lie at most this far apart in a file.
INTERLEAVING_SECONDS = 5.0
# The header of a PES packet of picture or sound, with its stream's kind and its timestamp (ISO/IEC 13818-1).
PES_HEADER = re.compile(rb"\0\0\x01([\xbd\xc0-\xef])..[\x80-\xbf][\x80-\xff].(.{5})", re.DOTALL)
TICKS_PER_SECOND = 90_000


def join_splices(packets: Iterable[av.Packet], indices: Container[int]) -> Iterator[av.Packet]:
    """Shift what follows a splice to where the stream had got. Only streams in `indices` are kept."""
    shifts: dict[int, float] = {}
    ends: dict[int, float] = {}
    newest_shift = 0.0
    for packet in packets:
        if (index := packet.stream_index) not in indices:
            continue
        tick = float(packet.time_base or 0)
        if packet.dts is not None and tick:
            stamp, shift = packet.dts * tick, shifts.get(index, newest_shift)
            end = ends.setdefault(index, stamp + shift)
            if not end - BACK_SECONDS <= stamp + shift <= max(ends.values()) + FORWARD_SECONDS:
                # The second stream to reach a splice takes the first one's shift, which keeps them in step.
                if newest_shift == shift or abs(stamp + newest_shift - end) > INTERLEAVING_SECONDS:
                    newest_shift = end - stamp
                shift = newest_shift
            shifts[index], ends[index] = shift, stamp + shift
            packet.dts += round(shift / tick)
            if packet.pts is not None:
                packet.pts += round(shift / tick)
        if index in ends:
            ends[index] += (packet.duration or 0) * tick
        yield packet


def check_stream_ids(path: Path, played: Mapping[str, int]) -> None:
    """Refuse a transport stream in which a track moves to another id, since the decoder would end there.

    `played` gives the id of the "video" and of the "audio". Tracks that run beside those are no fault.
    """
    beside = set[int]()
    since_played = {kind: dict[int, int]() for kind in played}  # the first timestamp of each other id
    for kind, pid, stamp in _pes_packets(path):
        if (others := since_played.get(kind)) is None:
            continue
        if pid == played[kind]:
            beside.update(others)
            others.clear()
        elif pid not in beside and stamp - others.setdefault(pid, stamp) >= TICKS_PER_SECOND:
            raise MediaError("joins recordings with different stream ids; cut it there, or encode it again")


def _pes_packets(path: Path) -> Iterator[tuple[str, int, int]]:
    """Yield each packet's kind, id and timestamp. PyAV hides the streams that start late in a file."""
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            for match in PES_HEADER.finditer(block):
                bits = int.from_bytes(match[2])
                stamp = (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF
                # The transport packet's four bytes come before an optional field, which states its length.
                for gap in range(min(184, match.start() - 3)):
                    at = match.start() - 4 - gap
                    if block[at] == 0x47 and block[at + 1] & 0x40 and (not gap or block[at + 4] == gap - 1):
                        pid = int.from_bytes(block[at + 1 : at + 3]) & 0x1FFF
                        yield "video" if match[1] >= b"\xe0" else "audio", pid, stamp
                        break
