"""Mono samples by presentation time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from momentgraph.media.container import decode, demux, open_media, sound_stream, start_seconds
from momentgraph.media.limits import check_sample_rate
from momentgraph.media.resample import Resampler
from momentgraph.utils.errors import MediaError

# Timestamps that stray less than this from the running sample count are rounding, not gaps.
JITTER_SECONDS = 0.02


def read_windows(
    path: Path, starts: NDArray[np.float64], seconds: float, rate: int, *, first_channel: bool = False
) -> Iterator[NDArray[np.float32]]:
    """A window of `seconds` from each of the ascending `starts`, with silence where the track has none.

    The channels are averaged unless `first_channel` is set.
    """
    with open_media(path) as container:
        if (stream := sound_stream(container)) is None:
            raise MediaError("has no sound")
        if not stream.codec_context:
            raise MediaError("has its sound in a codec that FFmpeg cannot decode")
        frames = decode(demux(container, stream))
        if (first := next(frames, None)) is None:
            raise MediaError("has no sound that decodes")
        # The header's rate is half the true one for some AAC.
        check_sample_rate(first.rate)
        blocks = _continuous_blocks(
            chain([first], frames), start_seconds(container), first.rate, first_channel
        )
        resampler = Resampler(blocks, first.rate, rate)
        for start in starts:
            yield resampler.read(round(start * rate), round(seconds * rate))


def _continuous_blocks(
    frames: Iterator[av.AudioFrame], origin: float, rate: int, first_channel: bool
) -> Iterator[NDArray[np.float32]]:
    """The track from time 0 without a break: gaps are filled with silence, and overlaps cut."""
    to_float, layout, position = None, None, 0
    for frame in frames:
        # Broadcasts switch between stereo and surround in mid-stream.
        if to_float is None or layout != (frame.layout.name, frame.rate, frame.format.name):
            check_sample_rate(frame.rate)
            to_float = av.AudioResampler(format="flt", rate=rate)
            layout = frame.layout.name, frame.rate, frame.format.name
        gap = 0 if frame.time is None else round((frame.time - origin) * rate) - position
        if position and abs(gap) < JITTER_SECONDS * rate:
            gap = 0
        for filled in range(0, gap, rate):
            yield np.zeros(min(rate, gap - filled), np.float32)
        position += max(gap, 0)
        for converted in to_float.resample(frame):
            samples = converted.to_ndarray().reshape(converted.samples, -1)[max(-gap, 0) :]
            position += len(samples)
            yield (samples[:, 0] if first_channel else samples.mean(axis=1)).astype(np.float32, copy=False)
