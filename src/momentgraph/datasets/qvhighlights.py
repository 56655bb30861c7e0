"""QVHighlights' JSON Lines, which SHINE uses too. Excerpts of one YouTube video form a group."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, StrictInt

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.text_files import Seconds, Spans, expecting, numbered_lines, read_text

YOUTUBE_EXCERPT = re.compile(r"(?P<source>.{11})_[\d.]+_[\d.]+")


class QueryLine(BaseModel, coerce_numbers_to_str=True):
    vid: str
    query: str
    qid: StrictInt | str | None = None
    duration: Seconds | None = None
    relevant_windows: Spans | None = None  # the public test file has none


class TimedLine(QueryLine):
    duration: Seconds
    relevant_windows: Spans


class QVHighlights(Reader):
    suffixes = (".jsonl",)
    is_benchmark = True

    @staticmethod
    def recognises(head: str) -> bool:
        return head.startswith("{") and '"vid"' in head and '"query"' in head

    def reason_to_skip(self) -> str | None:
        if self.path.name == "subs_train.jsonl" and "highlight_train_release.jsonl" in self.others:
            return "it holds subtitles for pretraining"
        if self.needs_times and '"relevant_windows"' not in read_text(self.path):
            return "its queries have no times; `momentgraph predict` answers them"
        return None

    def read(self) -> Iterator[Annotation]:
        for origin, line in numbered_lines(self.path):
            with expecting('{"vid", "query", "duration", "relevant_windows"}', origin):
                row = (TimedLine if self.needs_times else QueryLine).model_validate_json(line)
            group = excerpt["source"] if (excerpt := YOUTUBE_EXCERPT.fullmatch(row.vid)) else None
            spans, duration = row.relevant_windows or (), row.duration or 0.0
            yield Annotation(row.vid, row.query, spans, origin, None, group, duration, qid=row.qid)
