"""The search behind the search page: encoding in the background, and answers in the page's shape."""

import threading
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from momentgraph.inference.answers import ScoredSpan
from momentgraph.inference.finder import Finder
from momentgraph.media.names import SOUND_SUFFIXES, media_suffix
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console
from momentgraph.web.library import Library

if TYPE_CHECKING:
    from momentgraph.inference.index import VideoIndex

CURVE_POINTS = 400


class LibrarySearch:
    def __init__(self, finder: Finder, library: Library) -> None:
        self._finder, self._library = finder, library
        self._index: VideoIndex | None = None
        self._error: str | None = None
        self._thread = threading.Thread(target=self._encode, daemon=True)

    def open(self) -> "VideoIndex":
        """Make the index. It fails if there are no videos, or if the model cannot search."""
        if self._index is None:
            paths = self._library.paths.values()
            if not (videos := [path for path in paths if media_suffix(path.name) not in SOUND_SUFFIXES]):
                raise InputError(f"{self._library.root} has no videos to search")
            self._index = self._finder.index(videos)
        return self._index

    def start(self) -> None:
        """Encode the videos in the background, unless that has begun."""
        with suppress(RuntimeError):
            self._thread.start()

    def _encode(self) -> None:
        try:
            index = self.open()
            index.locate("a person")  # loads the text encoder, so that the first search need not wait
            index.encode()
        except InputError as error:
            self._error = str(error)
            console.print(f"error: {error}")
        except Exception as error:
            self._error = f"Encoding stopped: {error!r}"
            raise

    def progress(self) -> dict[str, object]:
        state = {"is_encoding": self._thread.is_alive(), "error": self._error}
        if (index := self._index) is None:
            return state | {"videos": 0, "done": 0, "failed": []}
        failed = list(dict(index.failed).values())
        return state | {"videos": len(index.videos), "done": len(index.done), "failed": failed}

    def results(self, sentence: str, words: str, top: int) -> dict[str, object]:
        """Rank the moments of the encoded videos whose names hold all the `words`."""
        done = list(self._index.done) if self._index else []
        wanted = _folded(words).split()
        among = {v for v in done if not wanted or all(word in _folded(self._name(v)) for word in wanted)}
        if not (self._index and among):
            return {"done": len(done), "searched": 0, "is_found": False, "moments": []}
        (answer,) = self._index.locate(sentence, top, among=among)
        moments = [self._moment(span) for span in answer["spans"] or answer.get("closest", [])]
        return {
            "done": len(done),
            "searched": len(among),
            "is_found": bool(answer["spans"]),
            "moments": moments,
        }

    def curve(self, sentence: str, path: Path) -> list[list[float]]:
        """The similarity over a video, as (start, end, score). A long one gives the peak of each stretch."""
        if (similarity := self.open().similarity(sentence, str(path))) is None:
            return []
        times, scores = similarity
        stretches = np.array_split(np.arange(len(scores)), min(len(scores), CURVE_POINTS))
        return [[float(times[s[0], 0]), float(times[s[-1], 1]), float(scores[s].max())] for s in stretches]

    def _moment(self, span: ScoredSpan) -> dict[str, object]:
        name, seconds = self._name(span["video"]), self.open().seconds(span["video"])
        return {**span, "video": {"file": name, "path": name, "seconds": seconds}}

    def _name(self, video: str) -> str:
        return self._library.name(Path(video))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
