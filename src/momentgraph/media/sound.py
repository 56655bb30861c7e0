"""Mono samples by presentation time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from momentgraph.errors import MediaError
from momentgraph.media.container import decode, open_media, sound_stream, start_seconds
from momentgraph.media.resample import Resampler

# Timestamps that stray less than this from the running sample count are rounding, not gaps.
JITTER_SECONDS = 0.02


def read_windows(
    path: Path, starts: NDArray[np.float64], seconds: float, rate: int, *, first_channel: bool = False
) -> Iterator[NDArray[np.float32]]:
    """A window of `seconds` from each of the ascending `starts`, with silence where the track has none.

    The channels are averaged unless `first_channel` is set.
    """
    with open_media(path) as container:
        stream = sound_stream(container)
        if stream is None or not stream.codec_context:
            raise MediaError("has no sound")
        blocks = _continuous_blocks(container, stream, first_channel)
        first_block = next(blocks, None)
        if first_block is None:
            raise MediaError("has no sound that decodes")
        resampler = Resampler(chain([first_block], blocks), stream.codec_context.rate, rate)
        for start in starts:
            yield resampler.read(round(start * rate), round(seconds * rate))


def _continuous_blocks(
    container: InputContainer, stream: av.AudioStream, first_channel: bool
) -> Iterator[NDArray[np.float32]]:
    """The track from time 0 without a break: gaps are filled with silence, and overlaps cut."""
    origin, rate, position = start_seconds(container), stream.codec_context.rate, 0
    to_float, layout = None, None
    for frame in decode(container.demux(stream)):
        # Broadcasts switch between stereo and surround in mid-stream.
        if to_float is None or layout != (frame.layout.name, frame.rate, frame.format.name):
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
