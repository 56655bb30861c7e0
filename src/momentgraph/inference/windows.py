"""Spans in a long video: overlapping windows propose them, and one score ranks them all.

A span that touches a window's inner edge may be cut short, so it is left to the windows that hold it whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.features.stream import Stream, crop, window_rows
from momentgraph.models.common.similarity import best_spans, by_similarity, similar_spans, specific_part
from momentgraph.models.grounding import GroundingModel
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.utils.intervals import iou, overlap_seconds

WINDOWS_PER_MOMENT = 3
SHORTLIST = 8  # the places, by similarity, at which a trained model looks
VAGUE_SENTENCES = (
    "a video",
    "a person is talking",
    "a man is doing something",
    "a woman is doing something",
    "people are doing something",
    "someone is showing something",
    "a scene from a video",
    "something is happening",
)


@dataclass(frozen=True)
class Window:
    footage: Footage
    start_seconds: float
    end_seconds: float


def cut_windows(footage: Footage, seconds: float) -> list[Window]:
    """Cut a video into overlapping windows, which start and end on its rows."""
    times = _leading_stream(footage).times
    length = max(2, round(seconds / (times[0, 1] - times[0, 0])))
    windows = []
    for rows in window_rows(len(times), length, hop=length // WINDOWS_PER_MOMENT):
        start, end = float(times[rows.start, 0]), float(times[rows.stop - 1, 1])
        name = f"{footage.id}@{start}"
        stores = {role: {name: crop(footage.stream(role), start, end)} for role in footage.stores}
        windows.append(Window(Footage(name, end - start, stores), start, end))
    return windows


def _leading_stream(footage: Footage) -> Stream:
    return footage.stream("visual" if "visual" in footage.stores else next(iter(footage.stores)))


@torch.no_grad()
def predict_with_presence(
    model: GroundingModel, queries: Sequence[QueryExample]
) -> tuple[list[NDArray], NDArray | None]:
    """Each query's ranked spans, and the (N,) probabilities of presence if the model gives them."""
    answers, chances = list[NDArray](), list[float]()
    for batch in model.eval().loader(()).over(queries, with_truth=False):
        spans, presence = model.answer_with_presence(batch)
        answers += model.unpad(spans, batch)
        chances += [] if presence is None else presence.tolist()
    return answers, np.array(chances) if chances else None


def search(
    model: GroundingModel, query: QueryExample, windows: list[Window], vague: NDArray | None, count: int
) -> tuple[NDArray, float | None]:
    """Up to `count` ranked spans in absolute time, and the chance that the query is present, if known.

    `vague` holds the vectors of `VAGUE_SENTENCES`, where the frames have a text encoder.
    """
    frames, pointed, chosen = _leading_stream(query.footage), None, windows
    if query.sentence is not None and vague is not None:
        pointed = specific_part(query.sentence, vague)
        chosen = _centred_on(best_spans(similar_spans(frames, pointed), max(SHORTLIST, count)), windows)
    parts = [replace(query, footage=window.footage) for window in chosen]
    answers, chances = predict_with_presence(model, parts)
    spans = _whole_spans(answers, chosen, frames)
    # Only a model that can tell whether a query is present gives scores that compare across windows.
    if (presence := _presence(chances, len(windows))) is None:
        spans = by_agreement(spans, windows) if pointed is None else by_similarity(spans, frames, pointed)
    return best_spans(spans, count), presence


def _centred_on(spans: NDArray, windows: list[Window]) -> list[Window]:
    middles = np.array([(window.start_seconds + window.end_seconds) / 2 for window in windows])
    nearest = np.abs(spans[:, :2].mean(axis=1, keepdims=True) - middles).argmin(axis=1)
    return [windows[number] for number in np.unique(nearest)]


def _presence(chances: NDArray | None, windows: int) -> float | None:
    """Average the windows' odds of presence, since the best one's would grow by chance.

    A window that was not read counts as the least likely of those that were.
    """
    if chances is None:
        return None
    odds = chances / np.maximum(1 - chances, 1e-12)
    mean = float(odds.sum() + odds.min() * (windows - len(odds))) / windows
    return mean / (1 + mean)


def _whole_spans(answers: list[NDArray], windows: list[Window], frames: Stream) -> NDArray:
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
