"""ActivityNet Captions' JSON, whose layout TACoS and the CG and CD splits share."""

from collections.abc import Iterator
from typing import Self

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, model_validator

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.text_files import (
    FiniteSpan,
    Seconds,
    Spans,
    expecting,
    read_json_text,
    refuse_repeated_keys,
)
from momentgraph.media.names import video_id
from momentgraph.utils.errors import InputError


class CaptionedVideo(BaseModel):
    sentences: list[str]
    timestamps: list[FiniteSpan]
    duration: Seconds | None = Field(None, validation_alias=AliasChoices("duration", "video_duration"))
    # TACoS gives these in place of a duration, and its timestamps count frames.
    fps: Seconds | None = None
    num_frames: Seconds | None = None
    windows: list[Spans] | None = None  # our addition: every span of each query
    group: str | None = None  # ours too

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if not self.duration and not (self.fps and self.num_frames):
            raise ValueError("needs a duration, or fps and num_frames")
        if self.duration and self.fps and any(end > 2 * self.duration + 2 for _, end in self.timestamps):
            raise ValueError("its timestamps seem to count frames; give num_frames in place of the duration")
        return self


class ActivityNet(Reader):
    suffixes = (".json",)
    is_benchmark = True

    @staticmethod
    def recognises(head: str) -> bool:
        return head.startswith("{") and '"timestamps"' in head

    def read(self) -> Iterator[Annotation]:
        with expecting('{video: {"duration", "sentences", "timestamps"}}', self.path):
            entries = TypeAdapter(dict[str, CaptionedVideo]).validate_json(text := read_json_text(self.path))
        refuse_repeated_keys(text, self.path)
        for name, entry in entries.items():
            windows = entry.windows or [(span,) for span in entry.timestamps]
            if len(windows) != len(entry.sentences):
                raise InputError(
                    f"{self.path}: {name} has {len(entry.sentences)} sentences and {len(windows)} "
                    "timestamps; give one for each"
                )
            video, duration = name, entry.duration or 0.0
            if not duration and entry.fps and entry.num_frames:
                video, duration = video_id(name), entry.num_frames / entry.fps
                windows = [tuple((a / entry.fps, b / entry.fps) for a, b in spans) for spans in windows]
            for position, (sentence, spans) in enumerate(zip(entry.sentences, windows, strict=True), 1):
                origin = f"{self.path.name}, {name} sentence {position}"
                yield Annotation(video, sentence, spans, origin, None, entry.group, duration)
