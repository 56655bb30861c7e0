"""Spans in a long video: overlapping windows propose them, and one score ranks them all.

A span that touches a window's inner edge may be cut short, so it is left to the windows that hold it whole.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from momentgraph.features.stream import Stream
from momentgraph.models.common.similarity import best_spans, by_similarity, similar_spans, specific_part
from momentgraph.tasks.grounding.batches import QueryLoader
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.tasks.grounding.windows import Window, leading_stream
from momentgraph.utils.intervals import iou, overlap_seconds

if TYPE_CHECKING:
    from momentgraph.models.grounding import GroundingModel

SHORTLIST = 8  # the places, by similarity, at which a trained model looks


def search(
    model: "GroundingModel",
    query: QueryExample,
    windows: list[Window],
    vague: NDArray | None,
    count: int,
    loader: QueryLoader | None = None,
) -> tuple[NDArray, float | None]:
    """Up to `count` ranked spans in absolute time, and the chance that the query is present, if known.

    `vague` holds the vectors of sentences that fit any video, if there are any. A `loader` lends its cache.
    """
    frames, chosen = leading_stream(query.footage), windows
    pointed = query.sentence if "visual" in model.settings.inputs else None
    if pointed is not None:
        pointed = pointed if vague is None else specific_part(pointed, vague)
        chosen = _centred_on(best_spans(similar_spans(frames, pointed), max(SHORTLIST, count)), windows)
    parts = [replace(query, footage=window.footage) for window in chosen]
    answers, chances = zip(*model.read_whole(parts, loader or model.loader(())), strict=True)
    spans = _whole_spans(answers, chosen, frames)
    # Only a model that can tell whether a query is present gives scores that compare across windows.
    if (presence := _presence(chances, len(windows))) is None:
        spans = by_agreement(spans, windows) if pointed is None else by_similarity(spans, frames, pointed)
    return best_spans(spans, count), presence


def _centred_on(spans: NDArray, windows: list[Window]) -> list[Window]:
    middles = np.array([(window.start_seconds + window.end_seconds) / 2 for window in windows])
    nearest = np.abs(spans[:, :2].mean(axis=1, keepdims=True) - middles).argmin(axis=1)
    return [windows[number] for number in np.unique(nearest)]


def _presence(chances: Sequence[float | None], windows: int) -> float | None:
    """Average the windows' odds of presence, since the best one's would grow by chance.

    A window that was not read counts as the least likely of those that were.
    """
    if None in chances:
        return None
    odds = np.array(chances) / np.maximum(1 - np.array(chances), 1e-12)
    mean = float(odds.sum() + odds.min() * (windows - len(odds))) / windows
    return mean / (1 + mean)


def _whole_spans(answers: Sequence[NDArray], windows: list[Window], frames: Stream) -> NDArray:
    """The windows' answers in absolute time: (N, 3), in no order."""
    extents = np.repeat([(w.start_seconds, w.end_seconds) for w in windows], list(map(len, answers)), axis=0)
    spans = np.concatenate(answers, dtype=np.float64)
    spans[:, :2] += extents[:, :1]
    half_a_row, is_inner = np.diff(frames.times[0]) / 2, extents != frames.times[[0, -1], [0, 1]]
    is_cut = (is_inner & (np.abs(spans[:, :2] - extents) < half_a_row)).any(axis=1)
    return spans if is_cut.all() else spans[~is_cut]


def by_agreement(spans: NDArray, windows: list[Window]) -> NDArray:
    """The spans, scored by the share of their windows that chose the same: for want of any other measure."""
    votes, lengths = iou(spans[:, None, :2], spans[:, :2]).sum(axis=1), spans[:, 1] - spans[:, 0]
    extents = np.array([(w.start_seconds, w.end_seconds) for w in windows])
    voters = (overlap_seconds(spans[:, :2], extents) >= lengths[:, None] - 1e-6).sum(axis=1)
    return np.column_stack([spans[:, :2], votes / (voters + 2)])  # so that one of one is no certainty
