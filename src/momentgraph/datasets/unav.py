"""UnAV-100's JSON, in the layout of ActivityNet's action detection: a `database` of videos."""

from collections.abc import Iterator

from pydantic import BaseModel

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.merging import keyword
from momentgraph.datasets.text_files import (
    FiniteSpan,
    Seconds,
    expecting,
    read_json_text,
    refuse_repeated_keys,
)

LAYOUT = '{"database": {video: {"duration", "subset", "annotations": [{"segment", "label"}]}}}'


class Instance(BaseModel):
    segment: FiniteSpan
    label: str


class LabelledVideo(BaseModel):
    annotations: list[Instance]
    subset: str | None = None
    duration: Seconds | None = None


class Database(BaseModel):
    database: dict[str, LabelledVideo]


class UnAV(Reader):
    tasks = ("events",)
    file_names = ("unav100_annotations.json",)
    is_benchmark = True

    @staticmethod
    def recognises(head: str) -> bool:
        return head.startswith("{") and '"database"' in head and '"timestamps"' not in head

    def read(self) -> Iterator[Annotation]:
        with expecting(LAYOUT, self.path):
            videos = Database.model_validate_json(text := read_json_text(self.path)).database
        refuse_repeated_keys(text, self.path)
        # A challenge withholds its test labels, and those videos are not free of events.
        labelled = {entry.subset for entry in videos.values() if entry.annotations}
        for subset in sorted({entry.subset for entry in videos.values()} - labelled, key=str):
            self.problems.append(f"{self.path.name}: no video of the subset {subset} has labels; left out")
        for video, entry in videos.items():
            marks = [(keyword(instance.label), [instance.segment]) for instance in entry.annotations]
            for position, (label, spans) in enumerate(marks or [("", [])] * (entry.subset in labelled), 1):
                origin = f"{self.path.name}, {video} annotation {position}"
                yield Annotation(video, label, spans, origin, entry.subset, None, entry.duration or 0.0)
