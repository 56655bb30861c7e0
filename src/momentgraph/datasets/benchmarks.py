"""Readers for the grounding benchmarks' files. They keep every row, bad spans included."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from momentgraph.datasets.records import Dataset, Query, Span, Video
from momentgraph.datasets.text_files import check_text, read_text
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.hashing import digest

Seconds = Annotated[FiniteFloat, Field(gt=0)]
Pair = tuple[FiniteFloat, FiniteFloat]
Spans = Annotated[tuple[Pair, ...], Field(min_length=1)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True)]

JSON_SPAN = re.compile(r"\[\s*+[-\d]")
YOUTUBE_EXCERPT = re.compile(r"(?P<source>.{11})_[\d.]+_[\d.]+")


class StaRow(BaseModel):
    video: str
    start: FiniteFloat
    end: FiniteFloat
    sentence: Sentence


class CharadesRow(BaseModel):
    id: str
    length: Seconds


class CaptionedVideo(BaseModel):
    duration: Seconds
    sentences: list[Sentence]
    timestamps: list[Pair]
    windows: list[Spans] | None = None  # our addition: every span of each query
    group: str | None = None  # ours too


class WindowsRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    vid: str
    query: Sentence
    duration: Seconds
    relevant_windows: Spans


def read_charades_sta(path: Path) -> Dataset:
    """Lines of `VIDEO START END##sentence`. They give no durations."""
    layout = "VIDEO START END##sentence"
    queries = []
    for place, line in _lines(path):
        moment, marks, sentence = line.partition("##")
        if not marks or len(fields := moment.strip().rsplit(maxsplit=2)) != 3:
            raise InputError(f"{place}: expected {layout}, not {line[:80]!r}")
        with _expecting(layout, place):
            row = StaRow.model_validate(dict(zip(StaRow.model_fields, [*fields, sentence], strict=True)))
        queries.append(_query(row.video, row.sentence, ((row.start, row.end),), place))
    return Dataset({query.video: Video(query.video) for query in queries}, tuple(queries))


def is_charades_table(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        columns = set(next(csv.reader([file.readline(csv.field_size_limit())]), []))
    return {"id", "length"} <= columns and "sentence" not in columns


def read_charades_durations(path: Path) -> dict[str, float]:
    """Seconds by video, from Charades_v1_train.csv or Charades_v1_test.csv."""
    layout, durations = "the columns id and length (seconds)", {}
    check_text(path)
    with path.open(encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        try:
            for fields in reader:
                with _expecting(layout, f"{path} line {reader.line_num}"):
                    row = CharadesRow.model_validate(fields)
                durations[row.id] = row.length
        except csv.Error as error:
            raise InputError(f"{path} line {reader.line_num + 1}: {error}. Expected {layout}") from None
    return durations


def read_captions(path: Path) -> Dataset:
    """ActivityNet Captions, and the CG files, which share its layout."""
    layout = '{video: {"duration", "sentences", "timestamps"}}'
    text = read_json_text(path)
    with _expecting(layout, path):
        entries = TypeAdapter(dict[str, CaptionedVideo]).validate_json(text)
    queries = []
    for video, entry in entries.items():
        windows = entry.windows or [(span,) for span in entry.timestamps]
        if len(windows) != len(entry.sentences):
            raise InputError(
                f"{path}: {video} has {len(entry.sentences)} sentences and {len(windows)} timestamps; "
                "give one for each"
            )
        for position, (sentence, spans) in enumerate(zip(entry.sentences, windows, strict=True), start=1):
            queries.append(_query(video, sentence, spans, f"{path.name}, {video} sentence {position}"))
    videos = {name: Video(name, entry.duration, group=entry.group) for name, entry in entries.items()}
    return Dataset({query.video: videos[query.video] for query in queries}, tuple(queries))


def read_windows(path: Path) -> Dataset:
    """QVHighlights' JSON Lines, which SHINE uses too. Excerpts of one YouTube video form a group."""
    videos, queries = {}, []
    for place, line in _lines(path):
        with _expecting('{"vid", "query", "duration", "relevant_windows"}', place):
            row = WindowsRow.model_validate_json(line)
        excerpt = YOUTUBE_EXCERPT.fullmatch(row.vid)
        videos[row.vid] = Video(row.vid, row.duration, group=excerpt["source"] if excerpt else None)
        queries.append(_query(row.vid, row.query, row.relevant_windows, place))
    return Dataset(videos, tuple(queries))


def _query(video: str, sentence: str, spans: tuple[Span, ...], origin: str) -> Query:
    limits.NAME.check(len(video), f"{origin[: limits.NAME.most]}: the video")
    limits.SENTENCE.check(len(sentence), f"{origin}: the sentence")
    return Query(f"{video}#{digest([sentence, spans])[:10]}", video, sentence, spans, origin=origin)


def read_json_text(path: Path) -> str:
    """Each list of numbers counts as a row. Counting takes a small part of the memory that parsing does."""
    text = read_text(path, has_rows=False)
    limits.ROWS.check(sum(1 for _ in islice(JSON_SPAN.finditer(text), limits.ROWS.most + 1)), path)
    return text


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield f"{path.name} line {number}", line


@contextmanager
def _expecting(layout: str, place: Path | str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "content"
        raise InputError(f"{place}: {field}: {fault['msg']}. Expected {layout}") from error
