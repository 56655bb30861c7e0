"""What every grounding model answers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momentgraph.models.base import Model
from momentgraph.tasks.grounding.examples import QueryExample

SPANS_KEPT = 10


class GroundingModel(Model[QueryExample]):
    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        """For each query a (K, 3) array of start, end and score, best first, with 1 <= K <= `SPANS_KEPT`.

        Times are seconds from the start of the query's footage. Spans overlap little or not at all.
        Each model says what its score means. It must not read the examples' true spans.
        """
        raise NotImplementedError

    def presence(self, examples: Sequence[QueryExample]) -> NDArray[np.float64] | None:
        """(N,) probabilities that each footage shows its query at all, or None if the model cannot tell."""
        return None

    def predict_with_presence(self, examples: Sequence[QueryExample]) -> tuple[list[NDArray], NDArray | None]:
        return self.predict(examples), self.presence(examples)


def only_span(shares: ArrayLike, query: QueryExample) -> NDArray[np.float64]:
    """The answer of a model that gives one interval, as shares of the duration, and no confidence."""
    return np.array([[*np.multiply(shares, query.footage.duration_seconds), 1.0]])
