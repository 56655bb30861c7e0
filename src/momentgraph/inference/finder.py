"""What `momentgraph.load` returns."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.inference.answers import Answer, merged
from momentgraph.inference.checks import (
    Paths,
    VideoError,
    check_ranking,
    check_video,
    checked_classes,
    checked_picture,
    checked_sentences,
    list_videos,
    modalities_of,
    refuse_file_names,
)
from momentgraph.inference.languages import check_readable
from momentgraph.inference.loading import LoadedModel, from_folder, training_free
from momentgraph.models.settings import MODALITIES
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.progress import console, track

if TYPE_CHECKING:  # they load PyTorch, which a refusal should not wait for
    from momentgraph.inference.events import EventDetector
    from momentgraph.inference.grounding import Locator
    from momentgraph.inference.index import VideoIndex

METHODS = {"events": "events", "grounding": "locate"}


class Finder:
    """Answers questions about videos. Its encoders and its last videos' features stay loaded."""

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
        self._last: tuple[dict[str, object], VideoIndex] | None = None  # with its files' states
        self._trained = from_folder(folder, weights, trusted) if folder else None
        if self._trained and window_seconds:
            self._trained.window_seconds = self._trained.whole_seconds = window_seconds

    def index(self, videos: Paths) -> "VideoIndex":
        """List files and folders for searching. Nothing is encoded until the index is told to."""
        listed, locator = list_videos(videos), self._locator
        from momentgraph.inference.index import VideoIndex

        return VideoIndex(listed, locator)

    def locate(
        self, video: Paths, sentences: str | Iterable[str], top: int = 5, threshold: float | None = None
    ) -> list[Answer]:
        """Find sentences in a video, a folder, or several of either.

        Each gets `{"query", "spans": [{"start", "end", "score", "video"}]}`, in seconds, best span first.
        One that is not found has no spans, and lists its best guesses as "closest". `threshold` moves that
        line: higher says so sooner, and 0 never does. docs/search.md gives its scale.
        """
        check_ranking(top, threshold)
        refuse_file_names(asked := checked_sentences(sentences))
        index = self._index_of(video)
        index.check(asked)
        return _encoded(index).locate(asked, top, threshold)

    def like(self, video: Paths, picture: str | Path, top: int = 5, threshold: float | None = None) -> Answer:
        """Find the spans that look like a picture. A score is their cosine."""
        check_ranking(top, threshold)
        checked_picture(picture)
        return _encoded(self._index_of(video)).like(picture, top, threshold)

    def events(self, video: Paths, classes: str | Iterable[str] | None = None) -> list[Answer]:
        """Find every span in which a class occurs, in `locate`'s form. The default is the model's classes."""
        names = checked_classes(self._trained_classes() if classes is None else classes)
        videos = list_videos(video, with_sound_files=True)
        by_video, failed, checked = dict[str, list[Answer]](), dict[str, str](), set[object]()
        for path in track(videos, "videos"):
            try:
                detector = self._detector(Path(path))
                for encode in set(detector.encoders.values()) - checked:
                    check_readable(names, encode, by_script=bool(detector.loaded.model.learnt_parameters()))
                    checked.add(encode)
                by_video[path] = detector(Path(path), names)
            except VideoError as error:
                failed[path] = str(error)
        _report(failed, len(videos))
        return merged([answer["query"] for answer in next(iter(by_video.values()))], by_video, None)

    def _index_of(self, given: Paths) -> "VideoIndex":
        """An index of these videos: the last one, unless a file has changed."""
        videos = list_videos(given)
        if len(videos) == 1:
            check_video(Path(videos[0]), with_sound=False)
        state = {video: _file_state(video) for video in videos}
        if not self._last or self._last[0] != state:
            self._last = state, self.index(videos)
        return self._last[1]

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
            raise VideoError(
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


def _file_state(video: str) -> object:
    with suppress(OSError):
        status = Path(video).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _encoded(index: "VideoIndex") -> "VideoIndex":
    index.encode()
    _report(index.failed, len(index.videos))
    return index


def _report(failed: dict[str, str], videos: int) -> None:
    """List the videos that could not be searched. If there are no others, that is an error."""
    messages = list(failed.values())
    if len(messages) == videos:
        raise InputError(bullet_list("No video can be searched:", messages) if videos > 1 else messages[0])
    if messages:
        heading = f"{len(messages)} of {videos} videos were not searched:"
        console.print(bullet_list(heading, messages, limit=videos))
