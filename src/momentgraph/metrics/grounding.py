"""Grounding scores, by VSLNet's conventions: float64 seconds, no tolerance, and a hit at IoU >= threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.metrics.arguments import is_table, rows_of
from momentgraph.utils.intervals import flatten_spans, iou

THRESHOLDS = (0.3, 0.5, 0.7)
RANKS = 5
MAP_THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
MAP_RANKS = 10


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
    spans, counts = flatten_spans(true)
    ious = iou(_padded(answers, RANKS, 2).repeat(counts, axis=0), spans[:, None])
    return np.maximum.reduceat(ious, counts.cumsum() - counts)


def _padded(answers: Sequence[NDArray], ranks: int, columns: int) -> NDArray[np.float64]:
    """Stack the answers' first rows, with NaN where one has fewer: (N, ranks, columns)."""
    stacked = np.full((len(answers), ranks, columns), np.nan)
    for row, answer in zip(stacked, answers, strict=True):
        row[: len(answer)] = answer[:ranks, :columns]
    return stacked


def score_ranked(ious: NDArray[np.float64]) -> dict[str, float]:
    """Compute R@1, R@5 and the first span's mean IoU, in percent, from `ranked_ious`."""
    first = ious[:, 0]
    return _recalls(1, first) | _recalls(RANKS, ious.max(axis=1)) | {"miou": 100 * float(first.mean())}


def _recalls(rank: int, ious: NDArray[np.float64]) -> dict[str, float]:
    return {f"r{rank}_{threshold}": 100 * float(np.mean(ious >= threshold)) for threshold in THRESHOLDS}


def average_precisions(answers: Sequence[NDArray], true: Sequence[ArrayLike]) -> NDArray[np.float64]:
    """Compute each query's average precision at each of `MAP_THRESHOLDS`, as QVHighlights does: (N, 10).

    An answer's rows are start, end and score. Its first ten count, in the order of their scores.
    """
    ranked = _padded(answers, MAP_RANKS, 3)
    ranked = np.take_along_axis(ranked, np.argsort(-ranked[..., 2:], axis=1, kind="stable"), axis=1)
    (spans, counts), precisions = flatten_spans(true), np.empty((len(answers), len(MAP_THRESHOLDS)))
    for count in set(counts.tolist()):
        rows = counts == count
        hits = _hits(ranked[rows], spans[rows.repeat(counts)].reshape(-1, count, 2))  # (n, thresholds, ranks)
        precision = hits.cumsum(axis=2) / np.arange(1, MAP_RANKS + 1)
        interpolated = np.maximum.accumulate(precision[..., ::-1], axis=2)[..., ::-1]
        precisions[rows] = (interpolated * hits).sum(axis=2) / count
    return precisions


def _hits(ranked: NDArray[np.float64], true: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Let each of (n, K) spans in turn claim the nearest of (n, G) true spans that is still free."""
    start, end = ranked[:, :, None, 0], ranked[:, :, None, 1]
    true_start, true_end = true[:, None, ::-1, 0], true[:, None, ::-1, 1]  # of equals, the last is claimed
    # QVHighlights' union, which rounds differently from the hull in `iou`. That decides exact ties.
    with np.errstate(all="ignore"):
        overlap = np.minimum(end, true_end) - np.maximum(start, true_start)
        ious = np.where(overlap > 0, overlap / ((end - start) + (true_end - true_start) - overlap), 0)
    is_free, hits = np.ones((len(true), len(MAP_THRESHOLDS), true.shape[1]), bool), []
    for rank in range(MAP_RANKS):
        offered = ious[:, None, rank] * is_free  # (n, thresholds, G)
        hits.append(offered.max(axis=2) >= MAP_THRESHOLDS)
        is_free &= ~(hits[-1][..., None] & (offered.argmax(axis=2)[..., None] == np.arange(true.shape[1])))
    return np.stack(hits, axis=2)


def score_precisions(precisions: NDArray[np.float64]) -> dict[str, float]:
    """Compute mAP over all thresholds, at 0.5 and at 0.75, in percent, from `average_precisions`."""
    means = dict(zip(MAP_THRESHOLDS, (100 * precisions.mean(axis=0)).tolist(), strict=True))
    return {"map": 100 * float(precisions.mean()), "map_0.5": means[0.5], "map_0.75": means[0.75]}


def area_under_roc(present: ArrayLike, absent: ArrayLike) -> float:
    """Compute the chance that a present query scores above an absent one; a tie counts half."""
    ordered = np.sort(absent)
    beaten = np.searchsorted(ordered, present, "left") + np.searchsorted(ordered, present, "right")
    return float(np.mean(beaten) / (2 * len(ordered)))
