"""Grounding scores, by VSLNet's conventions: float64 seconds, no tolerance, and a hit at IoU >= threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.metrics.arguments import is_table, rows_of
from momentgraph.utils.intervals import flatten_spans, iou

THRESHOLDS = (0.3, 0.5, 0.7)
RANKS = 5


def best_iou(predicted: ArrayLike, true: Sequence[ArrayLike] | NDArray) -> NDArray[np.float64]:
    """Compute each prediction's IoU with the nearest of its query's true spans: (N,)."""
    guesses = np.asarray(predicted, dtype=np.float64)
    if guesses.shape != (len(true), 2) or not len(true):
        raise ValueError(f"expected (N, 2) predictions for N = {len(true)} > 0 queries, got {guesses.shape}")
    spans, counts = flatten_spans(true)
    return np.maximum.reduceat(iou(guesses.repeat(counts, axis=0), spans), counts.cumsum() - counts)


def score_grounding(predicted: ArrayLike, true: Sequence[ArrayLike] | NDArray) -> dict[str, float]:
    """Compute R@1 at IoU 0.3, 0.5 and 0.7, and mean IoU, in percent.

    `predicted` is (N, 2) in seconds, with NaN or None for a query that has no answer. `true` holds one span,
    or a list of spans, for each query. Nothing is clipped or reordered, so a reversed prediction is a miss.
    """
    if not is_table(guesses := rows_of(predicted, "predicted"), "if", 2):
        guesses = [np.asarray((np.nan, np.nan) if guess is None else guess) for guess in guesses]
        for row, guess in enumerate(guesses):
            if guess.shape != (2,):
                raise ValueError(f"predicted[{row}] must be one (start, end) pair, or None; got {guess}")
    ious = best_iou(guesses, rows_of(true, "true"))
    return _recalls(1, ious) | {"miou": 100 * float(ious.mean())}


def ranked_ious(answers: Sequence[NDArray], true: Sequence[ArrayLike] | NDArray) -> NDArray[np.float64]:
    """Compute `best_iou` of each answer's first five spans, with zeros where it has fewer: (N, 5).

    An answer's rows start with a start and an end, best first.
    """
    spans = np.full((RANKS, len(answers), 2), np.nan)
    for row, answer in enumerate(answers):
        spans[: len(answer), row] = answer[:RANKS, :2]
    return np.column_stack([best_iou(rank, true) for rank in spans])


def score_ranked(ious: NDArray[np.float64]) -> dict[str, float]:
    """Compute R@1, R@5 and the first span's mean IoU, in percent, from `ranked_ious`."""
    first = ious[:, 0]
    return _recalls(1, first) | _recalls(RANKS, ious.max(axis=1)) | {"miou": 100 * float(first.mean())}


def _recalls(rank: int, ious: NDArray[np.float64]) -> dict[str, float]:
    return {f"r{rank}_{threshold}": 100 * float(np.mean(ious >= threshold)) for threshold in THRESHOLDS}


def area_under_roc(present: ArrayLike, absent: ArrayLike) -> float:
    """Compute the chance that a present query scores above an absent one; a tie counts half."""
    ordered = np.sort(absent)
    beaten = np.searchsorted(ordered, present, "left") + np.searchsorted(ordered, present, "right")
    return float(np.mean(beaten) / (2 * len(ordered)))
