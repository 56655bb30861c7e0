"""Scores that mean the same in all footage: how a sentence fares against a bank of generic ones.

docs/search.md says how the constants were chosen. Shapes: N frames or spans, K sentences, D width.
"""

import math
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

GENERIC_SENTENCES = files(__package__).joinpath("generic_sentences.txt").read_text().splitlines()
NONSENSE = files(__package__).joinpath("nonsense.txt").read_text().splitlines()  # made at random

NONSENSE_WAY = (0.45, 0.75)  # from generic sentences at 0 to nonsense at 1. Single words lie near 0.5
LEAST_SPREAD = 1e-3  # keeps a frame that resembles no text within the range of 16-bit numbers
LENGTH_WEIGHT, FULL_SECONDS = 0.35, 10.0  # a briefer span is likelier to match by chance
EVEN_MARGIN = 2.0  # scores 0.5
LEAST_MARGIN, SHORT_SECONDS, MARGIN_GROWTH = 1.76, 40.0, 0.2


class SentenceBank:
    """Measures a sentence's margin on a frame: its lead over generic sentences, in their standard deviations.

    A frame that matches any sentence thus gains nothing by it.
    """

    def __init__(self, generic: Vectors, nonsense: Vectors) -> None:
        self.centre = generic.mean(axis=0)
        self._generic = generic - self.centre  # (K, D)
        self._to_nonsense = nonsense.mean(axis=0) - self.centre

    def direction(self, sentence: Vectors) -> Vectors:
        """What sets a sentence apart from generic ones, less what it shares with nonsense.

        An encoder puts all that it cannot read in one place, which many frames resemble.
        """
        own, axis = sentence - self.centre, self._to_nonsense
        way = float(own @ axis) / max(float(axis @ axis), 1e-12)
        return own - float(np.interp(way, NONSENSE_WAY, (0, 1))) * way * axis

    def standardise(self, frames: Vectors) -> Vectors:
        """Scale (N, D) frames so that their product with a `direction` is the margin."""
        return frames / (frames @ self._generic.T).std(axis=1, keepdims=True).clip(min=LEAST_SPREAD)


def to_score(margins: NDArray | float, seconds: NDArray | float = FULL_SECONDS) -> NDArray[np.float64]:
    """Map the margins of spans that last so many seconds to between 0 and 1."""
    brevity = np.log(np.clip(seconds, 1, FULL_SECONDS) / FULL_SECONDS)
    return 0.5 + 0.5 * np.tanh((np.float64(margins) + LENGTH_WEIGHT * brevity - EVEN_MARGIN) / 2)


def default_threshold(seconds: float) -> float:
    """The score that counts as found in so much footage.

    The best of n chance matches grows as the root of log n, and so does the margin that is asked for.
    """
    growth = 1 + MARGIN_GROWTH * math.log(max(seconds / SHORT_SECONDS, 1))
    return float(to_score(LEAST_MARGIN * math.sqrt(growth)))
