"""The grounding baselines that need no gradients. All but `Similarity` are blind, and score every span 1."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.common.grounding_model import SPANS_KEPT, GroundingModel, only_span
from momentgraph.models.settings import ModelSettings
from momentgraph.splits.priors import Interval, best_constant_interval, best_interval, merits_by_verb
from momentgraph.tasks.grounding.examples import QueryExample

BAR_DEVIATIONS = 0.5  # how far above its video's mean a frame must score to count for a span


class WholeVideo(GroundingModel):
    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        return [only_span((0, 1), query) for query in examples]


class Constant(GroundingModel):
    """The share of a video that is right most often in training. It reads neither words nor pictures."""

    interval: Tensor

    def __init__(self, settings: ModelSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.register_buffer("interval", torch.tensor([0, 100]))  # in percent, which is exact on its grid

    def calibrate(self, training: Sequence[QueryExample]) -> None:
        self.interval.copy_(torch.tensor(best_constant_interval(*_moments(training))).mul(100).round())

    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        return [only_span(self.shares(query), query) for query in examples]

    def shares(self, query: QueryExample) -> Interval:
        start, end = self.interval.tolist()
        return start / 100, end / 100


class VerbPrior(Constant):
    """A constant interval for each common verb. It reads that one word, and no picture."""

    by_verb: Mapping[str, Interval] = {}

    def calibrate(self, training: Sequence[QueryExample]) -> None:
        super().calibrate(training)
        merits = merits_by_verb([query.parse.content_verb for query in training], *_moments(training))
        self.by_verb = {verb: best_interval(own) for verb, own in merits.items()}

    def shares(self, query: QueryExample) -> Interval:
        return self.by_verb.get(query.parse.content_verb or "", super().shares(query))

    def get_extra_state(self) -> Tensor:
        """The table as JSON bytes, since a model folder's weights hold only tensors."""
        return torch.tensor(list(json.dumps(self.by_verb, sort_keys=True).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self.by_verb = json.loads(bytes(state.tolist()))


def _moments(queries: Sequence[QueryExample]) -> tuple[list[NDArray], list[float]]:
    return [np.array(q.spans) for q in queries], [q.footage.duration_seconds for q in queries]


class Similarity(GroundingModel):
    """The stretches of frames most like the sentence, by a pretrained encoder alone.

    A span's score is the similarity that it gathers above its footage's bar, times seconds. The bar is the
    footage's own, so scores from different footage do not compare.
    """

    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        answers = []
        for query in examples:
            assert query.sentence is not None
            frames = query.footage.stream("visual")
            runs = ranked_runs(frames.values @ query.sentence, np.diff(frames.times)[:, 0])
            answers.append(np.array([[frames.times[i, 0], frames.times[j, 1], gain] for i, j, gain in runs]))
        return answers


def ranked_runs(scores: NDArray, seconds: NDArray, count: int = SPANS_KEPT) -> list[tuple[int, int, float]]:
    """First row, last row and gain of the disjoint runs that gather most score above the video's bar."""
    if scores.min() == scores.max():
        return [(0, len(scores) - 1, 0.0)]
    gains = (scores - (scores.mean() + BAR_DEVIATIONS * scores.std())) * seconds
    wall = -2 * np.abs(gains).sum()  # no later run can gain by crossing a row that is taken
    runs: list[tuple[int, int, float]] = []
    while not runs or (len(runs) < count and gains.max() > 0):
        first, last = _best_run(gains)
        runs.append((first, last, float(gains[first : last + 1].sum())))
        gains[first : last + 1] = 0
        gains[[first, last]] = wall
    return runs


def _best_run(gains: NDArray) -> tuple[int, int]:
    """First and last row of the run with the largest sum, in linear time."""
    sums = np.concatenate([[0], np.cumsum(gains)])
    last = int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
    return int(np.argmin(sums[: last + 1])), last
