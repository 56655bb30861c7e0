"""What `momentgraph.load` returns."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.inference.answers import Answer
from momentgraph.inference.checks import check_video, checked_classes, checked_sentences, modalities_of
from momentgraph.inference.loading import LoadedModel, from_folder, training_free
from momentgraph.models.settings import MODALITIES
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
        self._detectors: dict[tuple[str, ...], EventDetector] = {}  # by the modalities that they read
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

    def events(self, video: str | Path, classes: str | Iterable[str] | None = None) -> list[Answer]:
        """The same for each class, with every span in which it occurs. The default is the model's classes."""
        names = checked_classes(self._trained_classes() if classes is None else classes)
        return self._detector(video := Path(video).expanduser())(video, names)

    def _trained_classes(self) -> Sequence[str]:
        if not (
            self._trained and (folder := self._loaded("events").folder) and folder.card.inference.classes
        ):
            raise InputError("say which classes to look for, as in --classes 'dog barking,church bell'")
        return folder.card.inference.classes

    @cached_property
    def _locator(self) -> "Locator":
        loaded = self._loaded("grounding")
        from momentgraph.inference.grounding import Locator

        return Locator(loaded)

    def _detector(self, video: Path) -> "EventDetector":
        """The detector for a file. Without a model folder, it makes do with the sound or the picture."""
        present = modalities_of(video)
        read = (
            tuple(m for m in MODALITIES if m in self._loaded("events").roles.values())
            if self._trained
            else present
        )
        if lacking := ["picture" if name == "visual" else "sound" for name in read if name not in present]:
            raise InputError(
                f"{video} has no {lacking[0]}, which the model in {self.folder} needs; leave the model out, "
                f"or train one with `{'visual' if 'audio' in present else 'audio'}: none`"
            )
        check_video(video, with_sound="audio" in read, with_picture="visual" in read)
        if read not in self._detectors:
            loaded = self._loaded("events", read)
            from momentgraph.inference.events import EventDetector

            self._detectors[read] = EventDetector(loaded)
        return self._detectors[read]

    def _loaded(self, task: str, modalities: Sequence[str] = MODALITIES) -> LoadedModel:
        if self._trained is None:
            return training_free(task, self._extractor, self._weights, self._trusted, modalities)
        if (own := self._trained.settings.task) != task:
            raise InputError(f"{self.folder} holds a model for {own}; ask it with `{METHODS[own]}`")
        return self._trained
