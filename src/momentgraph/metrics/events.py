"""OV-AVEBench's scores. Each is computed for one video and then averaged; background is a class too."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.metrics.arguments import rows_of


def score_events(
    predicted: Sequence[ArrayLike] | NDArray, true: Sequence[ArrayLike] | NDArray
) -> dict[str, float]:
    """Accuracy, segment F1, event F1 and their mean, in percent, from (N, T) class ids.

    Videos may differ in length. Ids are whole numbers or names, and each is a class: none means padding.
    """
    return summarise(score_videos(predicted, true))


def score_videos(
    predicted: Sequence[ArrayLike] | NDArray, true: Sequence[ArrayLike] | NDArray
) -> NDArray[np.float64]:
    """Each video's accuracy, segment F1 and event F1, in percent: (N, 3)."""
    guesses, truths = rows_of(predicted, "predicted"), rows_of(true, "true")
    if len(guesses) != len(truths) or not truths:
        raise ValueError(f"expected predictions for N = {len(truths)} > 0 videos, got {len(guesses)}")
    scores = []
    for row in range(len(truths)):
        guess, truth = np.asarray(guesses[row]), np.asarray(truths[row])
        if guess.shape != truth.shape or truth.ndim != 1 or not truth.size:
            raise ValueError(f"video {row} needs one id a segment; got {guess.shape} and {truth.shape}")
        if guess.dtype.kind != "i" or truth.dtype.kind != "i":
            _check_ids(row, [*np.asarray(guesses[row], object), *np.asarray(truths[row], object)])
        scores.append(_score_video(guess.tolist(), truth.tolist()))
    return 100 * np.array(scores)


def _check_ids(row: int, ids: list[Any]) -> None:
    """A probability, a NaN, or a name among numbers would count as a class of its own."""
    if all(isinstance(label, str) for label in ids):
        return
    for label in ids:
        if label is None or isinstance(label, str) or not float(label).is_integer():
            raise ValueError(f"video {row}: class ids must be all whole numbers or all names; got {label!r}")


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
        for true_start, true_end in true[
            bisect_right(true, start, key=itemgetter(1)) : bisect_left(true, end, key=itemgetter(0))
        ]
    )
    return 2 * matches / (len(predicted) + len(true))
