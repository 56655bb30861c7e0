"""OV-AVEBench's scores. Each is computed for one video and then averaged; background is a class too."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray


def score_events(
    predicted: Sequence[ArrayLike] | NDArray, true: Sequence[ArrayLike] | NDArray
) -> dict[str, float]:
    """Accuracy, segment F1, event F1 and their mean, in percent, from (N, T) class ids.

    Videos may differ in length.
    """
    return summarise(score_videos(predicted, true))


def score_videos(
    predicted: Sequence[ArrayLike] | NDArray, true: Sequence[ArrayLike] | NDArray
) -> NDArray[np.float64]:
    """Each video's accuracy, segment F1 and event F1, in percent: (N, 3)."""
    if len(predicted) != len(true) or not len(true):
        raise ValueError(f"expected predictions for N = {len(true)} > 0 videos, got {len(predicted)}")
    scores = []
    for row in range(len(true)):
        guess, truth = np.asarray(predicted[row]), np.asarray(true[row])
        if guess.shape != truth.shape or truth.ndim != 1 or not truth.size:
            raise ValueError(f"video {row} needs one id a segment; got {guess.shape} and {truth.shape}")
        scores.append(_score_video(guess.tolist(), truth.tolist()))
    return 100 * np.array(scores)


def summarise(videos: NDArray[np.float64]) -> dict[str, float]:
    acc, seg, eve = videos.mean(axis=0).tolist()
    return {"acc": acc, "seg": seg, "eve": eve, "avg": (acc + seg + eve) / 3}


def _score_video(predicted: list[int], true: list[int]) -> tuple[float, float, float]:
    hits = Counter(truth for guess, truth in zip(predicted, true, strict=True) if guess == truth)
    segments = Counter(predicted + true)
    segment_f1 = sum(2 * hits[label] / count for label, count in segments.items())
    predicted_runs, true_runs = runs_by_class(predicted), runs_by_class(true)
    event_f1 = sum(_event_f1(predicted_runs[label], true_runs[label]) for label in segments)
    return hits.total() / len(true), segment_f1 / len(segments), event_f1 / len(segments)


def runs_by_class(labels: list[int]) -> defaultdict[int, list[tuple[int, int]]]:
    """Each class's maximal stretches, as (first segment, segment after the last)."""
    runs, start = defaultdict(list), 0
    for label, run in groupby(labels):
        end = start + len(list(run))
        runs[label].append((start, end))
        start = end
    return runs


def _event_f1(predicted: list[tuple[int, int]], true: list[tuple[int, int]]) -> float:
    """Runs match at IoU >= 0.5. No run can have two partners, so matches need no assignment."""
    matches = sum(
        2 * (min(end, true_end) - max(start, true_start)) >= max(end, true_end) - min(start, true_start)
        for start, end in predicted
        for true_start, true_end in true
    )
    return 2 * matches / (len(predicted) + len(true))
