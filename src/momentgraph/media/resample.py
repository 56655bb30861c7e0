"""Band-limited resampling of a stream, equal to torchaudio's default on the whole signal.

The benchmark's features depend on that filter, and FFmpeg's is a different one.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

ZERO_CROSSINGS = 6
ROLLOFF = 0.99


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
    """Reads forwards through consecutive blocks, holding only what the next window needs."""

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
