"""One video's streams, through the extraction and the cache that the stages use."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from momentgraph.extractors.settings import ModelSource
from momentgraph.features.extraction import Extraction
from momentgraph.inference.checks import VideoError
from momentgraph.media.probing import remembered_probe
from momentgraph.media.source import Source
from momentgraph.tasks.base import Footage
from momentgraph.utils.errors import InputError, MediaError


class VideoReader:
    """Encodes a video for a model. It keeps the last one, so that a further question reads no features."""

    def __init__(self, extractors: Mapping[str, ModelSource], roles: Mapping[str, Any]) -> None:
        # Sound comes first, so that a silent video is refused before its pictures are encoded.
        names = sorted(extractors, key=lambda name: roles[name] != "audio")
        self.extractions = {name: Extraction(extractors[name], roles[name]) for name in names}
        self.vocabularies = {
            name: own.labeller.vocabulary for name, own in self.extractions.items() if own.labeller
        }
        self._last: Footage | None = None

    def __call__(self, video: Path) -> Footage:
        try:
            content = (source := Source(video)).content()
            if (footage := self._last) is None or footage.id != content:
                stores = {name: {content: own.stream(source)} for name, own in self.extractions.items()}
                self._last = footage = Footage(content, remembered_probe(video).duration_seconds, stores)
        except MediaError as error:
            raise VideoError(f"{video} {error}") from None
        except OSError as error:
            raise InputError(f"{error.filename or video}: {error.strerror}") from None
        return footage
