"""The difference between two models on the same items, with a bootstrap interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES, AT_ONCE = 2000, 100


class Outcome(NamedTuple):
    """One model's score on one test item."""

    video: str
    groups: tuple[str, ...]  # the rows of a table that count it
    score: float  # its share of the task's headline figure, from 0 to 100


class Difference(NamedTuple):
    mean: float
    low: float
    high: float


def paired_difference(ours: ArrayLike, theirs: ArrayLike, videos: Sequence[str]) -> Difference:
    """Subtract the mean of `theirs` from that of `ours`, both (seeds, items), with a 95% interval.

    Whole videos are resampled, the same ones for both models, since a video's items are not independent.
    Each model's seeds are resampled too, so the interval also holds the luck of training.
    """
    random = np.random.default_rng(0)
    names, members = np.unique(videos, return_inverse=True)
    sums = [np.array([np.bincount(members, row) for row in np.atleast_2d(m)]) for m in (ours, theirs)]
    counts = [len(names), *map(len, sums)]  # of videos, our seeds and theirs
    sizes, draws = np.bincount(members), []
    for _ in range(RESAMPLES // AT_ONCE):
        picks = random.integers(np.repeat(counts, counts), size=(AT_ONCE, sum(counts)))
        drawn, *seeds = np.split(picks, np.cumsum(counts[:-1]), axis=1)
        cells = drawn + len(names) * np.arange(AT_ONCE)[:, None]
        weights = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
        first, second = (
            np.take_along_axis(weights @ by_video.T, own, axis=1).mean(axis=1)
            for by_video, own in zip(sums, seeds, strict=True)
        )
        draws.append((first - second) / (weights @ sizes))
    mean = (sums[0].sum(axis=1).mean() - sums[1].sum(axis=1).mean()) / len(members)
    return Difference(float(mean), *np.percentile(draws, [2.5, 97.5]).tolist())
