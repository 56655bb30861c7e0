"""The scores of one class over all videos, as fractions: Charades', UnAV-100's and DCASE's.

Spans are given for each video as (N, 2) starts and ends in seconds. Predicted ones have a score too: (N, 3).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from momentgraph.utils.intervals import overlap_seconds

Videos = Sequence[tuple[NDArray[np.float64], NDArray[np.float64]]]  # each one's predicted and true spans

IOUS = np.linspace(0.1, 0.9, 9)
COLLAR_SECONDS, COLLAR_SHARE = 0.2, 0.2  # as in DCASE's task 4


def frame_average_precision(scores: NDArray, is_true: NDArray[np.bool_], missed: int = 0) -> float:
    """Average the precision at each true segment, with `missed` more that were never scored.

    Segments whose scores tie are retrieved together, so their order does not count.
    """
    ranked, true = np.sort(scores), np.sort(scores[is_true])
    found, retrieved = (len(own) - np.searchsorted(own, true) for own in (true, ranked))
    return float((found / retrieved).sum() / (len(true) + missed))


def event_average_precisions(videos: Videos) -> NDArray[np.float64]:
    """Compute the interpolated average precision at each of `IOUS`, by ActivityNet's rules.

    In order of score, each predicted span takes the free true span that it overlaps best.
    """
    scores, hits = [], []
    for predicted, true in videos:
        is_free = np.ones((len(IOUS), len(true) + 1), bool)
        for span in predicted[np.argsort(-predicted[:, 2], kind="stable")]:
            # The union is summed as in the benchmark's code, so that an IoU on a threshold rounds alike.
            shared = overlap_seconds(span[None, :2], true)[0]
            overlaps = np.append(shared / (np.diff(true)[:, 0] + (span[1] - span[0]) - shared), 0) * is_free
            is_hit = overlaps.max(axis=1) >= IOUS
            is_free[is_hit, overlaps.argmax(axis=1)[is_hit]] = False
            scores.append(span[2])
            hits.append(is_hit)
    order = np.argsort(np.negative(scores), kind="stable")
    ranked = np.reshape(hits, (-1, len(IOUS)))[order]
    # As for segments, spans that tie are retrieved together.
    retrieved = len(scores) - np.searchsorted(np.sort(scores), np.array(scores)[order])
    precisions = ranked.cumsum(axis=0)[retrieved - 1] / retrieved[:, None]
    envelope = np.maximum.accumulate(precisions[::-1])[::-1]
    return (envelope * ranked).sum(axis=0) / sum(len(true) for _, true in videos)


def dcase_segment_f1(videos: Videos) -> float:
    """Compute the F1 of whole seconds, in which a class is active if any span touches them."""
    hits = total = 0
    for pair in videos:
        predicted, true = (
            {second for start, end, *_ in spans for second in range(int(start), int(np.ceil(end)))}
            for spans in pair
        )
        hits, total = hits + len(predicted & true), total + len(predicted) + len(true)
    return 2 * hits / max(total, 1)


def dcase_event_f1(videos: Videos) -> float:
    """Compute the F1 of spans that start within a collar, and end within that or a share of the length."""
    hits = 0
    for predicted, true in videos:
        partners = [
            np.flatnonzero(
                (abs(predicted[:, 0] - start) <= COLLAR_SECONDS)
                & (abs(predicted[:, 1] - end) <= max(COLLAR_SECONDS, COLLAR_SHARE * (end - start)))
            )
            for start, end in true
        ]
        taken: dict[int, int] = {}
        hits += sum(_assign(own, partners, taken, set()) for own in range(len(true)))
    return 2 * hits / sum(len(predicted) + len(true) for predicted, true in videos)


def _assign(own: int, partners: list[NDArray[np.intp]], taken: dict[int, int], tried: set[int]) -> bool:
    """Find a true span a partner, if need be by moving others: one step of a maximum matching."""
    for partner in partners[own].tolist():
        if partner not in tried:
            tried.add(partner)
            if partner not in taken or _assign(taken[partner], partners, taken, tried):
                taken[partner] = own
                return True
    return False
