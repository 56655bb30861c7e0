"""One video's streams, through the extraction and the cache that the stages use."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from momentgraph.extractors.settings import ModelSource, Role
from momentgraph.features.extraction import Extraction
from momentgraph.features.stream import Stream
from momentgraph.media.container import probe
from momentgraph.media.source import Source
from momentgraph.utils.errors import InputError, MediaError


@dataclass(frozen=True, eq=False)
class Watched:
    content: str
    duration_seconds: float
    streams: dict[Role, Stream]


class Watcher:
    """Remembers the last video, so that a further question reads no features."""

    def __init__(self, extractors: Mapping[Role, ModelSource]) -> None:
        # Sound comes first, so that a silent video is refused before its pictures are encoded.
        roles = sorted(extractors, key=lambda role: role != "audio")
        self.extractions = {role: Extraction(extractors[role], role) for role in roles}
        self.vocabularies = {
            str(r): own.labeller.vocabulary for r, own in self.extractions.items() if own.labeller
        }
        self._last: Watched | None = None

    def __call__(self, video: Path) -> Watched:
        if not video.is_file():
            raise InputError(
                f"{video} {'is a folder; name one video' if video.is_dir() else 'does not exist'}"
            )
        try:
            if self._last is None or self._last.content != Source(video).content():
                self._last = self._watch(Source(video))
        except MediaError as error:
            raise InputError(f"{video} {error}") from None
        except OSError as error:
            raise InputError(f"{error.filename or video}: {error.strerror}") from None
        return self._last

    def _watch(self, source: Source) -> Watched:
        streams = {role: extraction.stream(source) for role, extraction in self.extractions.items()}
        ends = [float(stream.times[-1, 1]) for stream in streams.values()]
        return Watched(source.content(), ends[0] if ends else probe(source.path).duration_seconds, streams)
