"""The training-free rule: every span is weighed by how its scores contrast with the rest of the video's.

docs/grounding.md says how the weights were chosen. Each is in logits.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.features.stream import Stream
from momentgraph.models.common.ranking import rank_spans

MOST_SEGMENTS = 256  # more rows are taken several at a time
BAR_DEVIATIONS = 0.5  # how far above its video's mean a frame must score to count for a span
EVIDENCE = 0.075  # for each second. Independent frames would give 0.5, but neighbours repeat each other
GAIN_WEIGHT, LEVEL_WEIGHT, MOST_ABRUPT = 0.25, 1.2, 3.0
CHANGE_WEIGHT, END_WEIGHT = 0.4, 1.3
# A moment's length is log-normal. Unless it is given, its median grows as the root of the video's length.
USUAL_ROOTS, USUAL_SPREAD, GIVEN_SPREAD = 1.6, 0.63, 0.45


def contrasting_spans(
    scores: NDArray, video: Stream, count: int, moment_seconds: float | None = None, is_whole: bool = True
) -> NDArray[np.float64]:
    """Up to `count` rows of start, end and chance of a hit, for the (T,) scores of a video or a window.

    Those with the most expected hits come first. So a clear step gives its own ends, and a noisy curve
    a span that overlaps many likely ones.
    """
    times = video.times
    if scores.min() == scores.max():
        return np.array([[times[0, 0], times[-1, 1], 0.0]])
    edges = np.linspace(0, len(scores), min(len(scores), MOST_SEGMENTS) + 1).round().astype(int)
    first, last = np.triu_indices(len(edges) - 1)
    logits = span_logits(scores, video, edges[first], edges[last + 1], moment_seconds, is_whole)
    chances = torch.zeros(1, len(edges) - 1, len(edges) - 1)
    chances[0, first, last] = torch.from_numpy(logits).softmax(dim=0).float()
    rows, hits = (own[0].numpy() for own in rank_spans(chances, count))
    hits = np.minimum.accumulate(hits.clip(max=1))
    return np.column_stack([times[edges[rows[:, 0]], 0], times[edges[rows[:, 1] + 1] - 1, 1], hits])[hits > 0]


def span_logits(
    scores: NDArray,
    video: Stream,
    first: NDArray,
    after: NDArray,
    moment_seconds: float | None,
    is_whole: bool,
) -> NDArray[np.float64]:
    """The log-odds of the spans from row `first` to the row before `after`."""
    times, rows, inside = video.times, len(scores), after - first
    duration = times[-1, 1] - times[0, 0]
    row_share = min(1, duration / rows)  # more than one row a second tells nothing new
    sums = np.r_[0, np.cumsum((scores - scores.mean()) / scores.std(), dtype=np.float64)]
    gathered = sums[after] - sums[first]
    # The likelihood of a step up over the span, against a flat curve, follows from their correlation.
    correlation = gathered / np.sqrt(np.maximum(inside * (rows - inside), 1))
    contrast = -np.sign(correlation) * np.log(1.001 - correlation**2)
    # Moments tend to start and end where the picture changes, or where the video does.
    changes = np.square(np.diff(video.values, axis=0)).sum(axis=1) + 1e-9
    borders = np.pad(CHANGE_WEIGHT * (changes / changes.mean() - 1), 1, constant_values=END_WEIGHT * is_whole)
    # Where nearly all change lies in a few cuts, the scores between them are steady and count for more.
    abruptness = np.clip(changes.mean() / np.median(changes) - 1, 0, MOST_ABRUPT)
    height = GAIN_WEIGHT * row_share * (gathered - BAR_DEVIATIONS * inside) + LEVEL_WEIGHT * gathered / inside
    usual, spread = (
        (moment_seconds, GIVEN_SPREAD) if moment_seconds else (USUAL_ROOTS * duration**0.5, USUAL_SPREAD)
    )
    ratios = np.log((times[after - 1, 1] - times[first, 0]) / usual)
    evidence = EVIDENCE * rows * row_share * contrast + abruptness * height
    return evidence + borders[first] + borders[after] - (ratios / spread) ** 2 / 2 - ratios
