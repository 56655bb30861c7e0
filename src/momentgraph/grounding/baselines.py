"""The grounding baselines that need no gradients."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.grounding.examples import QueryExample
from momentgraph.metrics.blind import best_constant_interval
from momentgraph.training.model import Model
from momentgraph.training.settings import ModelSettings

BAR_DEVIATIONS = 0.5  # how far above its video's mean a frame must score to count for a span


class Constant(Model[QueryExample]):
    """The share of a video that is right most often in training. It reads neither words nor pictures."""

    interval: Tensor

    def __init__(self, settings: ModelSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.register_buffer("interval", torch.tensor([0, 100]))  # in percent, which is exact on its grid

    def calibrate(self, training: Sequence[QueryExample]) -> None:
        durations = [query.footage.duration_seconds for query in training]
        shares = best_constant_interval([query.spans for query in training], durations)
        self.interval.copy_(torch.tensor(shares).mul(100).round())

    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        shares = self.interval.cpu().numpy() / 100
        return [shares * query.footage.duration_seconds for query in examples]


class Similarity(Model[QueryExample]):
    """The stretch of frames most like the sentence, by a pretrained encoder alone."""

    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        spans = []
        for query in examples:
            assert query.sentence is not None
            frames = query.footage.stream("visual")
            first, last = best_run(frames.values @ query.sentence, np.diff(frames.times)[:, 0])
            spans.append(np.array([frames.times[first, 0], frames.times[last, 1]]))
        return spans


def best_run(scores: NDArray, seconds: NDArray) -> tuple[int, int]:
    """First and last row of the run that gathers the most score above the video's bar, in linear time."""
    if scores.min() == scores.max():
        return 0, len(scores) - 1
    bar = scores.mean() + BAR_DEVIATIONS * scores.std()
    gains = np.concatenate([[0], np.cumsum((scores - bar) * seconds)])
    last = int(np.argmax(gains[1:] - np.minimum.accumulate(gains[:-1])))
    return int(np.argmin(gains[: last + 1])), last
