"""What `momentgraph.load` returns."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.inference.answers import Answer
from momentgraph.inference.checks import check_video, checked_classes, checked_sentences
from momentgraph.inference.loading import LoadedModel, from_folder, training_free
from momentgraph.utils.errors import InputError

if TYPE_CHECKING:  # they load PyTorch, which a refusal should not wait for
    from momentgraph.inference.events import EventDetector
    from momentgraph.inference.grounding import Locator

METHODS = {"events": "events", "grounding": "locate"}


class Finder:
    """Answers questions about videos. Its encoders and its last video's features stay loaded."""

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
        self._trusted = trusted
        self._trained = from_folder(folder, weights, trusted) if folder else None
        if self._trained and window_seconds:
            self._trained.window_seconds = self._trained.whole_seconds = window_seconds

    def locate(
        self, video: str | Path, sentences: str | Iterable[str], top: int = 5, threshold: float | None = None
    ) -> list[Answer]:
        """For each sentence `{"query", "spans": [{"start", "end", "score"}]}`, in seconds, best span first.

        A sentence that is not found has no spans, and lists its best guesses as "closest". `threshold` moves
        that line: higher says so sooner, and 0 never does. docs/asking.md gives its scale.
        """
        if top < 1 or not (threshold or 0) >= 0:
            raise InputError(f"top must be at least 1 and threshold at least 0, not {top} and {threshold}")
        asked, video = checked_sentences(sentences), Path(video).expanduser()
        check_video(video, asked, with_sound=False)
        # As annotations are read, so that a sentence gets the answer that it got in evaluation.
        tidied = [" ".join(unicodedata.normalize("NFC", sentence).split()) for sentence in asked]
        answers = self._locator(video, tidied, top, threshold)
        return [{**answer, "query": sentence} for answer, sentence in zip(answers, asked, strict=True)]

    def events(self, video: str | Path, classes: str | Iterable[str]) -> list[Answer]:
        """The same for each class, with every span in which it is both heard and seen. Classes compete."""
        names, video = checked_classes(classes), Path(video).expanduser()
        check_video(video, with_sound=True)
        return self._detector(video, names)

    @cached_property
    def _locator(self) -> "Locator":
        loaded = self._loaded("grounding")
        from momentgraph.inference.grounding import Locator

        return Locator(loaded)

    @cached_property
    def _detector(self) -> "EventDetector":
        loaded = self._loaded("events")
        from momentgraph.inference.events import EventDetector

        return EventDetector(loaded)

    def _loaded(self, task: str) -> LoadedModel:
        if self._trained is None:
            return training_free(task, self._extractor, self._weights, self._trusted)
        if (own := self._trained.settings.task) != task:
            raise InputError(f"{self.folder} holds a model for {own}; ask it with `{METHODS[own]}`")
        return self._trained
