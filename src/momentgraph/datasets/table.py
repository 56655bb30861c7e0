"""The plain table: video, start, end, and a sentence or a label; split, group and duration are optional."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from momentgraph.datasets.records import Clip, Dataset, Event, Query, Span, Video
from momentgraph.datasets.sheet import Row, find_header, read_rows
from momentgraph.datasets.spans import ORIGIN_SEPARATOR
from momentgraph.media.names import video_id
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.hashing import digest

TEXT_COLUMNS = {
    "grounding": ("sentence", {"sentences", "query", "caption", "description", "text", "narration"}),
    "events": ("label", {"labels", "class", "classname", "category", "event", "eventlabel", "eventtype"}),
}
TIME_ENDINGS = ("", "time", "times", "timestamp", "seconds", "sec", "secs", "timesec", "timeseconds")
COLUMNS = {
    "video": {"vid", "filename", "filepath", "path", "file", "clip", "clipid", "clipname", "movie"}
    | {f"video{part}" for part in ("s", "id", "name", "file", "filename", "path")},
    "start": {"starts", "timestart", "tstart", "onset", "from", "in", "timein"}
    | {word + unit for word in ("start", "begin") for unit in TIME_ENDINGS},
    "end": {"ends", "timeend", "tend", "offset", "to", "out", "timeout"}
    | {word + unit for word in ("end", "stop", "finish") for unit in TIME_ENDINGS},
    "split": {"subset", "set", "partition"},
    "group": set(),
    "duration": {"videoduration"},
}
BACKGROUND_LABELS = {"background", "none", "other"}  # rows that mark the absence of an event
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0)!)")
SPLIT_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "dev": "val", "testing": "test"}


@dataclass(frozen=True, slots=True)
class Entry:
    origin: str
    video: Video
    text: str
    span: Span | None
    split: str | None


@dataclass(frozen=True)
class Scan:
    """All that could be read of a table, and all that could not."""

    dataset: Dataset
    errors: list[str]
    origins: dict[str, list[str]]  # the rows that name each video


def table_task(path: Path) -> str:
    """A sentence column means grounding, and a label column events. Those very names outrank the others."""
    header = find_header(path, {column: COLUMNS[column] for column in ("video", "start", "end")})
    exact = [task for task, (column, _) in TEXT_COLUMNS.items() if column in header.names]
    tasks = exact or [task for task, column in TEXT_COLUMNS.items() if header.positions(*column)]
    if not tasks:
        raise InputError(f"{path} needs a column named sentence, for grounding, or label, for events")
    if len(tasks) > 1:
        rivals = (repr(header.cells[header.positions(*TEXT_COLUMNS[task])[0]]) for task in tasks)
        raise InputError(f"{path} has both {' and '.join(rivals)}; choose with --task grounding or events")
    return tasks[0]


def read_table(path: Path, task: str) -> Dataset:
    """Read a CSV, TSV or xlsx file. Every unreadable row is reported at once."""
    scan = scan_table(path, task)
    if scan.errors:
        raise InputError(bullet_list(f"{path} cannot be read:", scan.errors))
    return scan.dataset


def scan_table(path: Path, task: str) -> Scan:
    text_column, aliases = TEXT_COLUMNS[task]
    rows = read_rows(path, COLUMNS | {text_column: aliases}, required=["video", "start", "end", text_column])
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    entries, errors, origins = [], [], defaultdict(list)
    for row in rows:
        if faults := _faults(row, text_column):
            errors += [f"{row.origin}: {fault}" for fault in faults]
        else:
            entries.append(_read_entry(row, text_column))
        if 0 < len(row.cells["video"]) <= limits.NAME.most:
            origins[video_id(row.cells["video"])].append(row.origin)
    if task == "events":
        limits.CLASSES.check(len({entry.text for entry in entries if entry.text}), path)
    return Scan(_dataset(entries, task), errors + _contradictions(entries, task), dict(origins))


def _dataset(entries: list[Entry], task: str) -> Dataset:
    videos = dict(sorted({entry.video.id: entry.video for entry in entries}.items()))
    if all(abs(e.span[1] - e.span[0] - e.video.duration_seconds) < 0.1 for e in entries if e.span):
        # This duration column gives the length of each span, not of its video.
        videos = {name: replace(video, duration_seconds=0.0) for name, video in videos.items()}
    if task == "grounding":
        return Dataset(videos, queries=_queries(entries))
    return Dataset(videos, clips=_clips(entries))


def _is_empty_clip(row: Row) -> bool:
    """An events row without times says that the video holds no event."""
    return "label" in row.cells and not row.cells["start"] and not row.cells["end"]


def _faults(row: Row, text_column: str) -> list[str]:
    if row.stray_separator:
        return [f"more cells than the header; quote any text that holds {row.stray_separator!r}"]
    if too_long := row.length_faults():
        return too_long
    faults = [] if row.cells["video"] else ["the video is not named"]
    times = ([] if _is_empty_clip(row) else ["start", "end"]) + ["duration"] * bool(row.cells.get("duration"))
    for column in times:
        try:
            row.seconds(column)
        except ValueError as error:
            faults.append(str(error))
    if not _is_empty_clip(row) and not any(map(str.isalnum, row.cells[text_column])):
        faults.append(f"the {text_column} is empty")
    elif SPREADSHEET_ERROR.fullmatch(row.cells[text_column]):
        faults.append(f"the {text_column} is the spreadsheet's error {row.cells[text_column]}")
    return faults


def keyword(text: str) -> str:
    """A label or a split in one spelling, so that `Dog.` and `dog` are one class."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".,; ")


def _read_entry(row: Row, text_column: str) -> Entry:
    cells = row.cells
    text = " ".join(cells[text_column].split())
    span = None if _is_empty_clip(row) else (row.seconds("start"), row.seconds("end"))
    text = keyword(text) if text_column == "label" else text
    if text_column == "label" and text in BACKGROUND_LABELS:
        text, span = "", None
    duration = row.seconds("duration") if cells.get("duration") else 0.0
    split = "_".join(keyword(cells.get("split", "")).replace("-", " ").split())
    video = Video(video_id(cells["video"]), duration, group=cells.get("group") or None)
    return Entry(row.origin, video, text, span, SPLIT_SPELLINGS.get(split, split) or None)


def _contradictions(entries: list[Entry], task: str) -> list[str]:
    errors = []
    first_of_video: dict[str, Entry] = {}
    has_splits = any(entry.split for entry in entries)
    for entry in entries:
        first = first_of_video.setdefault(entry.video.id, entry)
        if has_splits and not entry.split:
            errors.append(f"{entry.origin}: the split is empty, though other rows have one")
        elif entry.video.group != first.video.group:
            errors.append(f"{entry.origin}: {entry.video.id} has another group in {first.origin}")
        elif task == "events" and first.split and entry.split != first.split:
            errors.append(f"{entry.origin}: {entry.video.id} has another split in {first.origin}")
    return errors


def _queries(entries: list[Entry]) -> tuple[Query, ...]:
    """Rows that repeat a video's sentence are one query with several right spans."""
    origins = defaultdict[tuple[str, str, str | None], dict[Span, str]](dict)
    for entry in entries:
        if entry.span:
            origins[entry.video.id, entry.text, entry.split].setdefault(entry.span, entry.origin)
    return tuple(
        Query(
            id=f"{video}#{digest([sentence, split])[:10]}",
            video=video,
            sentence=sentence,
            spans=tuple(sorted(rows)),
            split=split,
            origin=ORIGIN_SEPARATOR.join(rows[span] for span in sorted(rows)),
        )
        for (video, sentence, split), rows in sorted(origins.items(), key=lambda item: item[0][:2])
    )


def _clips(entries: list[Entry]) -> tuple[Clip, ...]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.video.id].append(entry)
    clips = []
    for video, rows in sorted(grouped.items()):
        events = [Event(entry.text, entry.span, entry.origin) for entry in rows if entry.span]
        events = sorted(dict.fromkeys(events), key=lambda event: (event.span, event.label))
        labels = sorted({entry.text for entry in rows if entry.text})
        clips.append(Clip(video, tuple(labels), tuple(events), rows[0].split))
    return tuple(clips)
