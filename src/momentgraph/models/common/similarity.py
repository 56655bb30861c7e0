"""Finding spans by the similarity of frames to a sentence, without training."""

import numpy as np
from numpy.typing import NDArray

from momentgraph.features.stream import Stream, crop, window_rows
from momentgraph.models.common.contrast import BAR_DEVIATIONS, contrasting_spans
from momentgraph.tasks.grounding.examples import SPANS_KEPT
from momentgraph.utils.intervals import overlap_seconds

NEAR_SPANS = 3
SHORTEST_WINDOW_SECONDS = 60.0
WINDOW_GROWTH = 4  # longer windows propose the moments that a short one cannot hold
PROPOSALS_PER_WINDOW = 2
MOST_SHARED = 0.3  # of the shorter of two answers

# docs/search.md says how the rest were chosen.
LENGTH_POWER = 0.15  # at 0 a single lucky frame wins, and at 1 a long stretch of fair ones
VARIETY_POWER = 0.5  # frames that differ and still all match are more evidence than one frame repeated
# Some scenes resemble every sentence, and among hundreds of scenes those would always win.
VAGUE_WEIGHT = 0.75


def ranked_spans(
    scores: NDArray,
    times: NDArray,
    count: int = SPANS_KEPT,
    frames: NDArray | None = None,
    moment_seconds: float | None = None,
) -> NDArray[np.float64]:
    """Up to `count` rows of start, end and score, best first, from (T,) scores and their (T, 2) times.

    The (T, D) `frames` tell where the picture changes, and `moment_seconds` how long moments usually last.
    """
    video = Stream(times, scores[:, None] if frames is None else frames)
    return contrasting_spans(scores, video, count, moment_seconds)


def spans_in_long_video(
    video: Stream, sentence: NDArray[np.float32], count: int, moment_seconds: float | None
) -> NDArray:
    """The best of `similar_spans`. Given a length, each is replaced by the likeliest span at its place."""
    spans = best_spans(similar_spans(video, sentence), count)
    if not moment_seconds:
        return spans
    for span in spans:
        middle, reach = span[:2].mean(), 2 * max(span[1] - span[0], moment_seconds)
        rows = slice(*np.searchsorted(video.times[:, 1], [middle - reach, middle + reach], "right"))
        window = Stream(video.times[rows], video.values[rows])
        near = contrasting_spans(
            window.values @ sentence, window, NEAR_SPANS, moment_seconds, is_whole=False
        )[:, :2]
        shared = overlap_seconds(near, span[None, :2])[:, 0]
        if (is_there := shared > 0).any():
            span[:2] = near[is_there.argmax()]
    return best_spans(spans, len(spans))


def ranked_gains(scores: NDArray, times: NDArray, count: int = SPANS_KEPT) -> NDArray[np.float64]:
    """The start, end and gain of each of the `ranked_runs`."""
    runs = ranked_runs(scores, np.diff(times)[:, 0], count)
    return np.array([[times[first, 0], times[last, 1], gain] for first, last, gain in runs])


def ranked_runs(scores: NDArray, seconds: NDArray, count: int = SPANS_KEPT) -> list[tuple[int, int, float]]:
    """First row, last row and gain of the disjoint runs that gather most score above the video's bar."""
    if scores.min() == scores.max():
        return [(0, len(scores) - 1, 0.0)]
    gains = (scores - (scores.mean() + BAR_DEVIATIONS * scores.std())) * seconds
    wall = -2 * np.abs(gains).sum()  # no later run can gain by crossing a row that is taken
    runs: list[tuple[int, int, float]] = []
    while not runs or (len(runs) < count and gains.max() > 0):
        first, last = _best_run(gains)
        runs.append((first, last, float(gains[first : last + 1].sum())))
        gains[first : last + 1] = 0
        gains[[first, last]] = wall
    return runs


def _best_run(gains: NDArray) -> tuple[int, int]:
    """First and last row of the run with the largest sum, in linear time."""
    sums = np.concatenate([[0], np.cumsum(gains)])
    last = int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
    return int(np.argmin(sums[: last + 1])), last


def specific_part(sentence: NDArray[np.float32], vague: NDArray[np.float32]) -> NDArray[np.float32]:
    """A sentence's vector, less most of what it shares with vague sentences."""
    return sentence - VAGUE_WEIGHT * vague.mean(axis=0)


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


def best_spans(spans: NDArray, count: int) -> NDArray:
    """Best first, without those that mostly repeat a better one."""
    left, kept = spans[np.argsort(-spans[:, 2], kind="stable")], list[NDArray]()
    while len(left) and len(kept) < count:
        best, left = left[0], left[1:]
        kept.append(best)
        shorter = np.minimum(left[:, 1] - left[:, 0], best[1] - best[0])
        left = left[overlap_seconds(left[:, :2], best[None, :2])[:, 0] <= MOST_SHARED * shorter]
    return np.array(kept)
