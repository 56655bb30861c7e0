"""ActivityNet Captions' JSON, whose layout Charades-CG and ActivityNet-CG share."""

from collections.abc import Iterator

from pydantic import BaseModel, TypeAdapter

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.text_files import FiniteSpan, Seconds, Spans, expecting, read_json_text
from momentgraph.utils.errors import InputError


class CaptionedVideo(BaseModel):
    duration: Seconds
    sentences: list[str]
    timestamps: list[FiniteSpan]
    windows: list[Spans] | None = None  # our addition: every span of each query
    group: str | None = None  # ours too


class ActivityNet(Reader):
    suffixes = (".json",)
    is_benchmark = True

    @staticmethod
    def recognises(head: str) -> bool:
        return head.startswith("{") and '"timestamps"' in head

    def read(self) -> Iterator[Annotation]:
        with expecting('{video: {"duration", "sentences", "timestamps"}}', self.path):
            entries = TypeAdapter(dict[str, CaptionedVideo]).validate_json(read_json_text(self.path))
        for video, entry in entries.items():
            windows = entry.windows or [(span,) for span in entry.timestamps]
            if len(windows) != len(entry.sentences):
                raise InputError(
                    f"{self.path}: {video} has {len(entry.sentences)} sentences and {len(windows)} "
                    "timestamps; give one for each"
                )
            for position, (sentence, spans) in enumerate(zip(entry.sentences, windows, strict=True), 1):
                origin = f"{self.path.name}, {video} sentence {position}"
                yield Annotation(video, sentence, spans, origin, None, entry.group, entry.duration)
