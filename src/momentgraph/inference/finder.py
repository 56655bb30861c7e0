"""What `momentgraph.load` returns."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.inference.answers import Answer
from momentgraph.inference.loading import Setup, from_folder, training_free
from momentgraph.inference.questions import checked_classes, checked_sentences
from momentgraph.utils.errors import InputError

if TYPE_CHECKING:  # they load PyTorch, which a refusal should not wait for
    from momentgraph.inference.events import Spotter
    from momentgraph.inference.grounding import Locator

QUESTIONS = {"events": "events", "grounding": "locate"}


class Finder:
    """Keeps its encoders loaded and its last video's features at hand, so further questions are quick."""

    def __init__(
        self,
        folder: Path | None,
        extractor: str | None,
        weights: Sequence[str],
        trusted: Sequence[str],
        window_seconds: float | None,
    ) -> None:
        if folder and extractor:
            raise InputError(f"{folder} names its own extractors; leave the extractor out")
        if not folder and (len(weights) > 1 or window_seconds is not None):
            raise InputError("a window, or several weights, can be given only with a model folder")
        if window_seconds is not None and not 0 < window_seconds < math.inf:
            raise InputError(f"a window lasts more than 0 seconds, not {window_seconds}")
        self.folder, self._extractor, self._weights = folder, extractor, next(iter(weights), None)
        self._trained = from_folder(folder, weights, trusted) if folder else None
        if self._trained and window_seconds:
            self._trained = replace(
                self._trained, window_seconds=window_seconds, whole_seconds=window_seconds
            )

    def locate(
        self, video: str | Path, sentences: str | Iterable[str], top: int = 5, threshold: float | None = None
    ) -> list[Answer]:
        """For each sentence `{"query", "spans": [{"start", "end", "score"}]}`, in seconds, best span first.

        A sentence that is not found has no spans, and lists its best guesses as "closest". `threshold` moves
        that line: higher says so sooner, and 0 never does. docs/asking.md gives its scale.
        """
        if top < 1 or not (threshold or 0) >= 0:
            raise InputError(f"top must be at least 1 and threshold at least 0, not {top} and {threshold}")
        asked = checked_sentences(sentences)
        # As annotations are read, so that a sentence gets the answer that it got in evaluation.
        tidied = [" ".join(unicodedata.normalize("NFC", sentence).split()) for sentence in asked]
        answers = self._locator(Path(video).expanduser(), tidied, top, threshold)
        return [{**answer, "query": sentence} for answer, sentence in zip(answers, asked, strict=True)]

    def events(self, video: str | Path, classes: str | Iterable[str]) -> list[Answer]:
        """The same for each class, with every span in which it is both heard and seen. Classes compete."""
        names = checked_classes(classes)
        return self._spotter(Path(video).expanduser(), names)

    @cached_property
    def _locator(self) -> "Locator":
        setup = self._setup("grounding")
        from momentgraph.inference.grounding import Locator

        return Locator(setup)

    @cached_property
    def _spotter(self) -> "Spotter":
        setup = self._setup("events")
        from momentgraph.inference.events import Spotter

        return Spotter(setup)

    def _setup(self, task: str) -> Setup:
        if self._trained is None:
            return training_free(task, self._extractor, self._weights)
        if (own := self._trained.settings.task) != task:
            raise InputError(f"{self.folder} holds a model for {own}; ask it with `{QUESTIONS[own]}`")
        return self._trained
