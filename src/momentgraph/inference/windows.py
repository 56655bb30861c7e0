"""Spans in a long video: overlapping windows propose them, and one score ranks them all.

A span that touches a window's inner edge may be cut short, so it is left to the windows that hold it whole.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from momentgraph.features.stream import Stream, crop, window_rows
from momentgraph.models.baselines.grounding import Similarity, ranked_runs
from momentgraph.models.common.grounding_model import GroundingModel
from momentgraph.tasks.grounding.examples import Footage, QueryExample
from momentgraph.utils.intervals import overlap_seconds

SHORTEST_WINDOW_SECONDS = 60.0
WINDOW_GROWTH = 4  # longer windows propose the moments that a short one cannot hold
PROPOSALS_PER_WINDOW = 2
WINDOWS_PER_MOMENT = 3
MOST_SHARED = 0.3  # of the shorter of two answers

# docs/asking.md says how the rest were chosen.
SHORTLIST = 8  # the places, by similarity, at which a trained model looks
LENGTH_POWER = 0.15  # at 0 a single lucky frame wins, and at 1 a long stretch of fair ones
VARIETY_POWER = 0.5  # frames that differ and still all match are more evidence than one frame repeated
# Some scenes resemble every sentence, and among hundreds of scenes those would always win.
VAGUE_WEIGHT = 0.75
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
    """They start and end on the rows of the visual stream."""
    times = footage.stream("visual").times
    length = max(2, round(seconds / (times[0, 1] - times[0, 0])))
    windows = []
    for rows in window_rows(len(times), length, hop=length // WINDOWS_PER_MOMENT):
        start, end = float(times[rows.start, 0]), float(times[rows.stop - 1, 1])
        name = f"{footage.id}@{start}"
        stores = {role: {name: crop(footage.stream(role), start, end)} for role in footage.stores}
        windows.append(Window(Footage(name, end - start, stores), start, end))
    return windows


def search(
    model: GroundingModel, query: QueryExample, windows: list[Window], vague: NDArray | None, count: int
) -> tuple[NDArray, float | None]:
    """Up to `count` ranked spans in absolute time, and the chance that the query is present, if known.

    Without windows, the model reads the video in one piece. `vague` holds the vectors of `VAGUE_SENTENCES`,
    where the frames have a text encoder.
    """
    if not windows:
        answers, chances = model.predict_with_presence([query])
        return answers[0][:count], _presence(chances, 1)
    frames, pointed, chosen = query.footage.stream("visual"), None, windows
    if query.sentence is not None and vague is not None:
        pointed = query.sentence - VAGUE_WEIGHT * vague.mean(axis=0)
        similar = similar_spans(frames, pointed)
        if isinstance(model, Similarity):
            return best_spans(similar, count), None
        chosen = _centred_on(best_spans(similar, max(SHORTLIST, count)), windows)
    parts = [replace(query, footage=window.footage) for window in chosen]
    answers, chances = model.predict_with_presence(parts)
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
    """The moment could lie in any window, so their odds are averaged. The best one's would grow by chance.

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


def similar_spans(frames: Stream, sentence: NDArray[np.float32]) -> NDArray:
    """The training-free method's proposals from windows of several lengths: (N, 3), in no order."""
    scores, seconds = frames.values @ sentence, np.diff(frames.times)[:, 0]
    runs, length = set(), max(2, round(SHORTEST_WINDOW_SECONDS / seconds[0]))
    while True:
        for rows in window_rows(len(scores), length, hop=length // 2):
            for first, last, _ in ranked_runs(scores[rows], seconds[rows], PROPOSALS_PER_WINDOW):
                first, last = first + rows.start, last + rows.start
                if not (0 < rows.start == first or last + 1 == rows.stop < len(scores)):
                    runs.add((frames.times[first, 0], frames.times[last, 1]))
        if length >= len(scores):
            return by_similarity(np.array(sorted(runs)), frames, sentence)
        length *= WINDOW_GROWTH


def mean_frames(spans: NDArray, frames: Stream) -> NDArray[np.float32]:
    """(N, width): each span's mean vector."""
    return np.stack([crop(frames, start, end).values.mean(axis=0) for start, end in spans[:, :2]])


def by_similarity(spans: NDArray, frames: Stream, sentence: NDArray[np.float32]) -> NDArray:
    """The spans, scored by their similarity above the whole video's, their length and their variety."""
    means = mean_frames(spans, frames)
    rise = (means - frames.values.mean(axis=0)) @ sentence
    sameness = np.maximum(np.linalg.norm(means, axis=1), 1e-9)  # 1 for equal unit vectors
    scores = rise * (spans[:, 1] - spans[:, 0]) ** LENGTH_POWER / sameness**VARIETY_POWER
    return np.column_stack([spans[:, :2], scores])


def by_agreement(spans: NDArray, windows: list[Window]) -> NDArray:
    """The spans, scored by the share of their windows that chose the same: for want of any other measure."""
    shared, lengths = overlap_seconds(spans[:, :2], spans[:, :2]), spans[:, 1] - spans[:, 0]
    votes = (shared / np.maximum(lengths[:, None] + lengths - shared, 1e-9)).sum(axis=1)
    extents = np.array([(w.start_seconds, w.end_seconds) for w in windows])
    voters = (overlap_seconds(spans[:, :2], extents) >= lengths[:, None] - 1e-6).sum(axis=1)
    return np.column_stack([spans[:, :2], votes / (voters + 2)])  # so that one of one is no certainty


def best_spans(spans: NDArray, count: int) -> NDArray:
    """Best first, without those that mostly repeat a better one."""
    left, kept = spans[np.argsort(-spans[:, 2], kind="stable")], list[NDArray]()
    while len(left) and len(kept) < count:
        best, left = left[0], left[1:]
        kept.append(best)
        shorter = np.minimum(left[:, 1] - left[:, 0], best[1] - best[0])
        left = left[overlap_seconds(left[:, :2], best[None, :2])[:, 0] <= MOST_SHARED * shorter]
    return np.array(kept)
