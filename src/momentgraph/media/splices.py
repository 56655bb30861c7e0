"""One clock for broadcast streams, whose timestamps start afresh where recordings were joined."""

from collections.abc import Container, Iterable, Iterator

import av

# Timestamps that go back, or forward, by more than this belong to another recording.
BACK_SECONDS, FORWARD_SECONDS = 0.5, 60.0
# Picture and sound lie at most this far apart in a file.
INTERLEAVING_SECONDS = 5.0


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
