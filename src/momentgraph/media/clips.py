"""Cutting a span of a video out as an MP4 file that any player takes."""

import heapq
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, groupby, pairwise
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from momentgraph.media.container import decode, demux, open_media, sound_stream, start_seconds
from momentgraph.media.pictures import from_key_frame, read_span
from momentgraph.media.probing import remembered_probe
from momentgraph.media.sound import JITTER_SECONDS
from momentgraph.utils.errors import MediaError
from momentgraph.utils.files import atomic

TICK, SAMPLE_RATE = Fraction(1, 90_000), 48_000
# Without B-frames, packets leave the encoder in the order of their times.
H264 = {"crf": "18", "preset": "veryfast", "bf": "0", "colorspace": "smpte170m", "color_range": "tv"}
AAC = {"aac_coder": "fast"}  # the default coder can loop for ever on pure tones


def cut_clip(video: Path, start: float, end: float, out: Path) -> None:
    """Write the frames that are on screen during a span as H.264, and its sound as AAC."""
    info = remembered_probe(video)
    if not 0 <= start < (end := min(end, info.duration_seconds)):
        raise MediaError(f"lasts {info.duration_seconds:g} s, and has no such span")
    with atomic(out) as scratch, av.open(scratch, "w", "mp4", options={"movflags": "faststart"}) as file:
        tracks = []
        if info.has_picture:
            first = next(pictures := _pictures(video, start, end))
            h264 = file.add_stream("libx264", options=H264, width=first.width, height=first.height)
            h264.time_base = h264.codec_context.time_base = TICK
            packets = _encode(h264, chain([first], pictures))
            tracks.append(_with_durations(packets, round((end - start) / TICK)))
        if info.has_sound:
            aac = file.add_stream("aac", SAMPLE_RATE, AAC, layout="stereo")
            tracks.append(_encode(aac, _sounds(video, start, end)))
        for packet in heapq.merge(*tracks, key=lambda packet: (packet.pts or 0) * packet.time_base):
            file.mux(packet)


def _encode(stream: av.VideoStream | av.AudioStream, frames: Iterator) -> Iterator[av.Packet]:
    for frame in chain(frames, [None]):
        yield from stream.encode(frame)


def _with_durations(packets: Iterator[av.Packet], end: int) -> Iterator[av.Packet]:
    """Let each frame last until the next, and the last one until `end`."""
    for packet, following in pairwise(chain(packets, [None])):
        assert packet is not None and packet.pts is not None
        packet.duration = max(1, (end if following is None else following.pts or 0) - packet.pts)
        yield packet


def _pictures(video: Path, start: float, end: float) -> Iterator[av.VideoFrame]:
    stamp = -1
    for seconds, image in read_span(video, start, end):
        # H.264 needs even sides, and timestamps that rise.
        even = np.pad(np.asarray(image), ((0, image.height % 2), (0, image.width % 2), (0, 0)), "edge")
        frame = av.VideoFrame.from_ndarray(even, format="rgb24")
        frame.pts, frame.time_base = (stamp := max(stamp + 1, round(seconds / TICK))), TICK
        yield frame


def _sounds(video: Path, start: float, end: float) -> Iterator[av.AudioFrame]:
    """The span's sound in stereo, with silence where the track has none."""
    position, length = 0, round((end - start) * SAMPLE_RATE)
    for first, samples in chain(_stereo_blocks(video, start), [(length, np.zeros((2, 0), np.float32))]):
        is_jitter = position and samples.size and abs(first - position) < JITTER_SECONDS * SAMPLE_RATE
        gap = 0 if is_jitter else min(first, length) - position
        silences = (np.zeros((2, min(SAMPLE_RATE, left)), np.float32) for left in range(gap, 0, -SAMPLE_RATE))
        for block in chain(silences, [samples[:, max(-gap, 0) :]]):
            if (kept := block[:, : length - position]).size:
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(kept), "fltp", "stereo")
                frame.pts, frame.sample_rate, frame.time_base = (
                    position,
                    SAMPLE_RATE,
                    Fraction(1, SAMPLE_RATE),
                )
                position += frame.samples
                yield frame
        if position == length:
            return


def _stereo_blocks(video: Path, start: float) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Blocks of (2, samples), each with the number of its first sample, counted from `start`."""
    with open_media(video) as container:
        if (stream := sound_stream(container)) is None or not stream.codec_context:
            raise MediaError("has its sound in a codec that FFmpeg cannot decode")
        origin, first = start_seconds(container) + start, round(-start * SAMPLE_RATE)
        frames = decode(from_key_frame(demux(container, stream), origin))
        # Broadcasts switch between stereo and surround in mid-stream.
        for _, alike in groupby(frames, lambda frame: (frame.layout.name, frame.rate, frame.format.name)):
            resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
            for block in chain.from_iterable(map(resampler.resample, chain(alike, [None]))):
                first = first if block.time is None else round((block.time - origin) * SAMPLE_RATE)
                yield first, block.to_ndarray().astype(np.float32, copy=False)
                first += block.samples
