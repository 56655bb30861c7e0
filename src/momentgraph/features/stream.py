"""Rows of features: one video's by time, and texts' by text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from momentgraph.utils.files import atomic
from momentgraph.utils.intervals import overlap_seconds

LABELS_KEPT = 10


@dataclass(frozen=True)
class Stream:
    """Vectors, or the scores of each row's best labels. Every row carries its own start and end."""

    times: NDArray[np.float64]  # (T, 2) seconds
    values: NDArray[np.float32]  # (T, width), or (T, k) scores in falling order
    labels: NDArray[np.int32] | None = None  # (T, k) positions in the vocabulary

    def arrays(self) -> dict[str, NDArray]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def weights_in(self, spans: NDArray[np.float64]) -> NDArray[np.float32]:
        """Each row's weight in each span, by overlap in time: (spans, T)."""
        overlap = overlap_seconds(spans, self.times)
        return (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32)

    def on_grid(self, spans: NDArray[np.float64]) -> NDArray[np.float32]:
        """The mean vector in each span: (spans, width)."""
        if np.array_equal(self.times[: len(spans)], spans):
            return self.values[: len(spans)]
        return self.weights_in(spans) @ self.values


def best_labels(times: NDArray[np.float64], scores: NDArray[np.float32]) -> Stream:
    """Keep each row's best labels, from (T, vocabulary) scores."""
    best = np.argsort(-scores, axis=1, kind="stable")[:, :LABELS_KEPT]
    return Stream(times, np.take_along_axis(scores, best, axis=1), best.astype(np.int32))


def window_rows(rows: int, length: int, hop: int) -> list[slice]:
    """Windows of `length` rows that cover them all. The last ends at the last row, so none is short."""
    last = max(0, rows - length)
    return [slice(first, min(first + length, rows)) for first in (*range(0, last, max(1, hop)), last)]


def crop(stream: Stream, start_seconds: float, end_seconds: float) -> Stream:
    """The rows within a span, timed as if the video began and ended there."""
    first = min(int(np.searchsorted(stream.times[:, 1], start_seconds + 1e-6)), len(stream.times) - 1)
    rows = slice(first, max(first + 1, int(np.searchsorted(stream.times[:, 0], end_seconds - 1e-6))))
    times = stream.times[rows].clip(start_seconds, end_seconds) - start_seconds
    return Stream(times, stream.values[rows], None if stream.labels is None else stream.labels[rows])


def padded(vectors: NDArray[np.float32], width: int) -> NDArray[np.float32]:
    """Pad text vectors with zeros, for joined features of which only the first part shares their space."""
    return np.pad(vectors, [(0, 0), (0, width - vectors.shape[1])])


class TextTable:
    """Vectors by text."""

    def __init__(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> None:
        self.rows = {text: row for row, text in enumerate(texts)}
        self.texts, self.vectors = list(texts), vectors

    def __getitem__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.vectors[[self.rows[text] for text in texts]]

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_bytes(save({"vectors": self.vectors}, metadata={"texts": json.dumps(self.texts)}))

    @classmethod
    def empty(cls) -> "TextTable":
        return cls([], np.empty((0, 0), np.float32))

    @classmethod
    def load(cls, path: Path) -> "TextTable":
        with safe_open(path, "np") as file:
            return cls(json.loads(file.metadata()["texts"]), file.get_tensor("vectors"))
