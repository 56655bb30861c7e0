"""Mono samples by presentation time."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from momentgraph.media.container import decode, demux, open_media, sound_stream, start_seconds
from momentgraph.utils.errors import MediaError
from momentgraph.utils.limits import check_sample_rate

# Timestamps that stray less than this from the running sample count are rounding, not gaps.
JITTER_SECONDS = 0.02
ZERO_CROSSINGS = 6
ROLLOFF = 0.99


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


@lru_cache(8)
def _filters(source: int, target: int) -> NDArray[np.float32]:
    """A Hann-windowed sinc for each of the `target` phases between two input samples: (target, taps)."""
    if source == target:
        return np.ones((1, 1), np.float32)
    cutoff = ROLLOFF * min(source, target) / source
    reach = math.ceil(ZERO_CROSSINGS / cutoff)
    distance = np.arange(-reach, reach + 1) - np.arange(target)[:, None] / target
    crossings = np.clip(distance * cutoff, -ZERO_CROSSINGS, ZERO_CROSSINGS)
    window = np.cos(crossings * np.pi / (2 * ZERO_CROSSINGS)) ** 2
    return (cutoff * np.sinc(crossings) * window).astype(np.float32)


class Resampler:
    """Resamples consecutive blocks, holding only what the next window needs.

    It equals torchaudio's default filter, on which the benchmark's features depend. FFmpeg's differs.
    """

    def __init__(self, blocks: Iterator[NDArray[np.float32]], source_rate: int, target_rate: int) -> None:
        common = math.gcd(source_rate, target_rate)
        self.source, self.target = source_rate // common, target_rate // common
        self.filters = _filters(self.source, self.target)
        self.reach = self.filters.shape[1] // 2
        self.blocks = blocks
        self.held = np.zeros(self.reach, np.float32)
        self.held_from = -self.reach
        self.received = 0

    def read(self, first: int, count: int) -> NDArray[np.float32]:
        """Output samples `first` to `first + count`; zeros once the stream has ended."""
        centres, phases = np.divmod(np.arange(first, first + count) * self.source, self.target)
        inputs = self._inputs(centres[0] - self.reach, centres[-1] + self.reach + 1)
        taps = sliding_window_view(inputs, self.filters.shape[1])[centres - centres[0]]
        return np.where(centres < self.received, np.einsum("nk,nk->n", taps, self.filters[phases]), 0)

    def _inputs(self, start: int, stop: int) -> NDArray[np.float32]:
        parts = [self.held]
        while self.received < stop and (block := next(self.blocks, None)) is not None:
            parts.append(block)
            self.received += len(block)
        passed = min(start, self.received) - self.held_from
        self.held, self.held_from = np.concatenate(parts)[passed:], self.held_from + passed
        inputs = self.held[: stop - start]
        return np.pad(inputs, (0, stop - start - len(inputs)))
