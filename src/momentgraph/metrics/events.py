"""The scores that are computed for one video and then averaged: OV-AVEBench's and LLP's.

OV-AVEBench counts background as a class, and LLP does not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.metrics.arguments import is_table, rows_of


def score_events(
    predicted: Sequence[ArrayLike] | NDArray, true: Sequence[ArrayLike] | NDArray
) -> dict[str, float]:
    """Compute accuracy, segment F1, event F1 and their mean, in percent, from (N, T) class ids.

    Videos may differ in length. Ids are whole numbers or names, and each is a class: none means padding.
    """
    return summarise(score_videos(predicted, true))


def score_videos(
    predicted: Sequence[ArrayLike] | NDArray, true: Sequence[ArrayLike] | NDArray
) -> NDArray[np.float64]:
    """Compute each video's accuracy, segment F1 and event F1, in percent: (N, 3)."""
    guess, truth, lengths = _joined(rows_of(predicted, "predicted"), rows_of(true, "true"))
    video = np.arange(len(lengths)).repeat(lengths)
    owners, _, f1s = _class_f1s(guess, truth, video)
    means = (np.bincount(owners, f1) / np.bincount(owners) for f1 in f1s)
    return 100 * np.column_stack(
        [np.add.reduceat(guess == truth, lengths.cumsum() - lengths, dtype=int) / lengths, *means]
    )


def score_overlapping(
    predicted: Sequence[NDArray[np.bool_]], true: Sequence[NDArray[np.bool_]]
) -> NDArray[np.float64]:
    """Compute each video's three scores of OV-AVEBench and two F1 scores of LLP, from (T, C) flags: (N, 5).

    A segment is accurate if all its classes are right, and one without any is background.
    """
    tracks, videos, is_class, accuracy = [], [], [], []
    for video, pair in enumerate(zip(predicted, true, strict=True)):
        flags = np.stack(pair)
        flags = np.dstack([flags[..., flags.any(axis=(0, 1))], ~flags.any(axis=2)])
        shown = np.flatnonzero(flags.any(axis=(0, 1)))
        # Each class is scored as a video of its own, in which it is present or not.
        tracks += [flags[..., column] for column in shown]
        videos += [video] * len(shown)
        is_class += (shown < flags.shape[2] - 1).tolist()
        accuracy.append(np.mean((pair[0] == pair[1]).all(axis=1)))
    guess, truth = np.hstack(tracks)
    _, is_present, f1s = _class_f1s(guess, truth, np.arange(len(tracks)).repeat([t.shape[1] for t in tracks]))
    f1s, classes = [f1[is_present] for f1 in f1s], np.bincount(videos, is_class)
    means = [np.bincount(videos, f1) / np.bincount(videos) for f1 in f1s]
    # LLP gives a video in which nothing is true or predicted a perfect score.
    means += [np.where(classes, np.bincount(videos, f1 * is_class) / classes.clip(min=1), 1) for f1 in f1s]
    return 100 * np.column_stack([accuracy, *means])


def _class_f1s(
    guess: NDArray, truth: NDArray, video: NDArray[np.intp]
) -> tuple[NDArray, NDArray, list[NDArray]]:
    """List each video's predicted or true classes: the video, the class, and its segment and event F1."""
    # A piece is a stretch of one video in which neither label changes.
    is_first = _changes(video) | _changes(guess) | _changes(truth)
    sizes, video = _run_lengths(is_first), video[is_first]
    classes, ids = np.unique([guess[is_first], truth[is_first]], return_inverse=True)
    pairs, sides = np.unique(video * len(classes) + ids, return_inverse=True)  # sides: (2, pieces)
    hits = np.bincount(sides[0], sizes * (sides[0] == sides[1]), len(pairs))
    segment_f1 = 2 * hits / sum(np.bincount(side, sizes, len(pairs)) for side in sides)
    owners, own = np.divmod(pairs, len(classes))
    return owners, classes[own], [segment_f1, _event_f1(sides, sizes, len(pairs))]


def _event_f1(sides: NDArray[np.intp], sizes: NDArray[np.intp], pairs: int) -> NDArray[np.float64]:
    """Compute the F1 of runs that match at IoU >= 0.5. None can have two partners, so none is assigned."""
    hulls, runs = -sizes, np.zeros(pairs)  # two runs of one class overlap in exactly one piece
    for side in sides:
        run = (is_first := _changes(side)).cumsum() - 1
        hulls = hulls + np.bincount(run, sizes)[run]
        runs += np.bincount(side[is_first], minlength=pairs)
    return 2 * np.bincount(sides[0], (sides[0] == sides[1]) & (2 * sizes >= hulls), pairs) / runs


def _changes(values: NDArray) -> NDArray[np.bool_]:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _run_lengths(is_first: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.diff(np.flatnonzero(is_first), append=len(is_first))


def _joined(guesses: Any, truths: Any) -> tuple[NDArray, NDArray, NDArray[np.intp]]:
    """Join each side's ids, video after video, and give the videos' lengths."""
    if len(guesses) != len(truths) or not len(truths):
        raise ValueError(f"expected predictions for N = {len(truths)} > 0 videos, got {len(guesses)}")
    if is_table(truths, "i") and is_table(guesses, "i", truths.shape[1]):
        return guesses.ravel(), truths.ravel(), np.full(len(truths), truths.shape[1])
    videos = [_ids(row, *pair) for row, pair in enumerate(zip(guesses, truths, strict=True))]
    guess, truth = map(np.concatenate, zip(*videos, strict=True))
    return guess, truth, np.array([len(own) for own, _ in videos])


def _ids(row: int, predicted: ArrayLike, true: ArrayLike) -> tuple[NDArray, NDArray]:
    guess, truth = np.asarray(predicted), np.asarray(true)
    if guess.shape != truth.shape or truth.ndim != 1 or not truth.size:
        raise ValueError(f"video {row} needs one id a segment; got {guess.shape} and {truth.shape}")
    if guess.dtype.kind == truth.dtype.kind == "i":
        return guess, truth
    labels = [*np.asarray(predicted, object), *np.asarray(true, object)]
    # A probability, a NaN, or a name among numbers would count as a class of its own.
    for label in () if all(isinstance(label, str) for label in labels) else labels:
        if label is None or isinstance(label, str) or not float(label).is_integer():
            raise ValueError(f"video {row}: class ids must be all whole numbers or all names; got {label!r}")
    ids = np.unique(np.array(labels, object), return_inverse=True)[1]
    return ids[: len(guess)], ids[len(guess) :]


def summarise(videos: NDArray[np.float64]) -> dict[str, float]:
    """Average the videos' scores, and name them."""
    acc, seg, eve, *llp = videos.mean(axis=0).tolist()
    means = {"acc": acc, "seg": seg, "eve": eve, "avg": (acc + seg + eve) / 3}
    return means | dict(zip(("llp_seg", "llp_eve"), llp, strict=False))
