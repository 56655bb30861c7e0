"""One video's rows for one role."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from momentgraph.media.grid import overlap_seconds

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
        """Each row's share of each span, by overlap in time: (spans, T)."""
        overlap = overlap_seconds(spans, self.times)
        return (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32)

    def on_grid(self, spans: NDArray[np.float64]) -> NDArray[np.float32]:
        """The mean vector in each span: (spans, width)."""
        if np.array_equal(self.times[: len(spans)], spans):
            return self.values[: len(spans)]
        return self.weights_in(spans) @ self.values


def best_labels(times: NDArray[np.float64], scores: NDArray[np.float32]) -> Stream:
    """From (T, vocabulary) scores."""
    best = np.argsort(-scores, axis=1, kind="stable")[:, :LABELS_KEPT]
    return Stream(times, np.take_along_axis(scores, best, axis=1), best.astype(np.int32))
