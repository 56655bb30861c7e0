"""One ranking over any amount of footage: a scan of pooled shots, then the frames around the best ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.features.stream import Stream
from momentgraph.inference.loading import WHOLE_SECONDS
from momentgraph.inference.scores import FULL_SECONDS, SentenceBank, Vectors, to_score
from momentgraph.models.common.similarity import best_spans, mean_frames, ranked_spans

ROWS_PER_SHOT = 5  # on average. It divides the memory and the time of a scan
BLOCK_SHOTS = 1 << 16
SHORTLIST = 16  # the fewest places whose frames are read
WINDOWS_SECONDS = (60.0, 240.0)
SPANS_PER_WINDOW = 2

Place = tuple[int, float]  # a video's number, and a time in it


def pool_shots(frames: Stream, bank: SentenceBank) -> dict[str, NDArray]:
    """Cut a video where its frames change most, so that even a brief shot stays apart, and pool each part."""
    changes = np.square(np.diff(frames.values, axis=0)).sum(axis=1)
    firsts = np.sort([0, *np.argsort(-changes, kind="stable")[: len(changes) // ROWS_PER_SHOT] + 1])
    counts = np.diff([*firsts, len(frames.values)])
    means = np.add.reduceat(frames.values, firsts) / np.float32(counts[:, None])
    middles = frames.times[firsts + counts // 2].mean(axis=1)
    return {"vectors": bank.standardise(means).astype(np.float16), "times": middles}


class Shots:
    """The pooled shots of many videos, in blocks that never move, so that adding a video copies no other."""

    def __init__(self) -> None:
        self._blocks: list[dict[str, NDArray]] = []
        self._filled: list[int] = []

    def add(self, video: int, shots: dict[str, NDArray]) -> None:
        count = len(shots["times"])
        shots = shots | {"videos": np.full(count, video)}
        if not self._blocks or self._filled[-1] + count > BLOCK_SHOTS:
            size = max(count, BLOCK_SHOTS)
            self._blocks.append({name: np.empty((size, *a.shape[1:]), a.dtype) for name, a in shots.items()})
            self._filled.append(0)
        for name, array in shots.items():
            self._blocks[-1][name][self._filled[-1] :][:count] = array
        self._filled[-1] += count

    def places(self, query: "Query") -> Iterator[Place]:
        """Every shot's place, from the best match down."""
        margins = []
        for block, filled in zip(self._blocks, self._filled, strict=True):
            # NumPy has no fast product of 16-bit numbers.
            vectors = torch.from_numpy(block["vectors"][:filled])
            products = torch.mv(vectors, torch.tensor(query.direction).half())
            margins.append((products if query.bank else products / vectors.norm(dim=1)).float().numpy())
        owners = np.cumsum([0, *self._filled])
        for shot in _descending(np.concatenate(margins)) if margins else ():
            block = self._blocks[number := int(np.searchsorted(owners, shot, "right")) - 1]
            yield int(block["videos"][shot - owners[number]]), float(block["times"][shot - owners[number]])


def _descending(values: NDArray, first: int = 4096) -> Iterator[int]:
    """Positions by falling value. The rest are sorted only if the first few are not enough."""
    bar = np.partition(values, -first)[-first] if len(values) > first else -np.inf
    for is_chosen in (values >= bar, values < bar):
        chosen = np.flatnonzero(is_chosen)
        yield from chosen[np.argsort(-values[chosen], kind="stable")]


@dataclass(frozen=True)
class Query:
    """A sentence's vector with the bank that it is measured against, or a picture's without one."""

    vector: Vectors
    bank: SentenceBank | None = None

    @cached_property
    def direction(self) -> Vectors:
        return self.bank.direction(self.vector) if self.bank else self.vector

    def scores(self, frames: Vectors, seconds: NDArray | float = FULL_SECONDS) -> NDArray:
        """Score (N, D) frames, or the mean frames of spans that last so many seconds."""
        if self.bank:
            return to_score(self.bank.standardise(frames) @ self.direction, seconds)
        return frames @ self.vector / np.linalg.norm(frames, axis=1).clip(min=1e-6)

    def rescored(self, spans: NDArray, frames: Stream) -> NDArray:
        """Ranked spans with scores that compare across videos. None overtakes one before it."""
        scores = self.scores(mean_frames(spans, frames), spans[:, 1] - spans[:, 0])
        return np.column_stack([spans[:, :2], np.minimum.accumulate(scores)])

    def spans_near(self, frames: Stream, times: Sequence[float], count: int) -> NDArray:
        """A video's best spans: in all of a short one, and around the `times` in a long one."""
        if (duration := frames.times[-1, 1]) <= WHOLE_SECONDS:
            return self.rescored(ranked_spans(frames.values @ self.vector, frames.times, count), frames)
        found = []
        for time in times:
            for seconds in WINDOWS_SECONDS:
                start = np.clip(time - seconds / 2, 0, max(duration - seconds, 0))
                rows = slice(*np.searchsorted(frames.times[:, 0], [start, start + seconds]))
                spans = ranked_spans(frames.values[rows] @ self.vector, frames.times[rows], SPANS_PER_WINDOW)
                found.append(self.rescored(spans, frames))
        return best_spans(np.concatenate(found), count)


def shortlist(places: Iterator[Place], count: int, apart_seconds: float) -> dict[int, list[float]]:
    """The times of the first `count` places by video, without those that lie near an earlier one."""
    chosen: dict[int, list[float]] = {}
    for video, time in places:
        if all(abs(time - other) >= apart_seconds for other in chosen.setdefault(video, [])):
            chosen[video].append(time)
            if not (count := count - 1):
                break
    return chosen
