"""One ranking over any amount of footage: a scan of pooled shots, then the frames around the best ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.features.stream import Stream, crop
from momentgraph.inference.loading import WHOLE_SECONDS
from momentgraph.inference.scores import SentenceBank, Vectors, to_score
from momentgraph.models.common.similarity import best_spans, ranked_gains, ranked_spans

ROWS_PER_SHOT = 5  # on average. It divides the memory and the time of a scan
BLOCK_SHOTS = 1 << 16
SHORTLIST = 16  # the fewest places whose frames are read
WINDOWS_SECONDS = (40.0, 120.0, 360.0, 1080.0)
SPANS_PER_WINDOW = 3
BACKGROUND_SHARE = 0.7  # of a window's best margin. A third of its rows must lie below, or it is too small

Place = tuple[int, float]  # a video's number, and a time in it


def pool_shots(frames: Stream, bank: SentenceBank) -> dict[str, NDArray]:
    """Cut a video where its frames change most, so that even a brief shot stays apart, and pool each part."""
    changes = np.square(np.diff(frames.values, axis=0)).sum(axis=1)
    firsts = np.sort([0, *np.argsort(-changes, kind="stable")[: len(changes) // ROWS_PER_SHOT] + 1])
    counts = np.diff([*firsts, len(frames.values)])
    means = (np.add.reduceat(frames.values, firsts) / counts[:, None]).astype(np.float32)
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

    def places(self, query: "SearchVector") -> Iterator[Place]:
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
class SearchVector:
    """A sentence's vector with the bank that it is measured against, or a picture's without one."""

    vector: Vectors
    bank: SentenceBank | None = None

    @cached_property
    def direction(self) -> Vectors:
        return self.bank.direction(self.vector) if self.bank else self.vector

    def margins(self, frames: Vectors) -> Vectors:
        """How well each of (N, D) frames matches: a margin for a sentence, and a cosine for a picture."""
        if self.bank:
            return self.bank.standardise(frames) @ self.direction
        return frames @ self.vector / np.linalg.norm(frames, axis=1).clip(min=1e-6)

    def rescored(self, spans: NDArray, frames: Stream) -> NDArray:
        """Score ranked spans by their mean frame and their best one. None overtakes one before it."""
        parts = (crop(frames, start, end).values for start, end in spans[:, :2])
        margins = [self.margins(np.vstack([rows.mean(axis=0), rows])) for rows in parts]
        both = np.array([(own[0] + own[1:].max()) / 2 for own in margins])
        scores = to_score(both, spans[:, 1] - spans[:, 0]) if self.bank else both
        return np.column_stack([spans[:, :2], np.minimum.accumulate(scores)])

    def spans_near(self, frames: Stream, times: Sequence[float], count: int) -> NDArray:
        """A video's best spans: in all of a short one, and at the `times` in a long one."""
        if frames.times[-1, 1] <= WHOLE_SECONDS:
            spans = ranked_spans(frames.values @ self.vector, frames.times, count, frames.values)
            return best_spans(self.rescored(spans, frames), count)
        return best_spans(np.concatenate([self._span_at(frames, time) for time in times]), count)

    def _span_at(self, frames: Stream, time: float) -> NDArray:
        """The (1, 3) span nearest to a time, from the smallest window that also shows what surrounds it."""
        first, last = frames.times[0, 0], frames.times[-1, 1]
        for seconds in WINDOWS_SECONDS:
            start = np.clip(time - seconds / 2, first, max(last - seconds, first))
            first_row, last_row = np.searchsorted(frames.times[:, 1], [start, start + seconds], "right")
            rows = slice(first_row, last_row + 1)
            times, values = frames.times[rows], frames.values[rows]
            spans = ranked_gains(values @ self.vector, times, SPANS_PER_WINDOW)
            span = spans[np.maximum(spans[:, 0] - time, time - spans[:, 1]).clip(min=0).argmin()]
            is_cut = first < span[0] == times[0, 0] or last > span[1] == times[-1, 1]
            low, best = np.quantile(self.margins(values), [1 / 3, 1])
            if not is_cut and low < BACKGROUND_SHARE * best:
                break
        return self.rescored(span[None], frames)


def shortlist(places: Iterator[Place], count: int, apart_seconds: float) -> dict[int, list[float]]:
    """The times of the first `count` places by video, without those that lie near an earlier one."""
    chosen: dict[int, list[float]] = {}
    for video, time in places:
        if all(abs(time - other) >= apart_seconds for other in chosen.setdefault(video, [])):
            chosen[video].append(time)
            if not (count := count - 1):
                break
    return chosen
