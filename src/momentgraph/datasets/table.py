"""The plain table: video, start, end, and a sentence or a label; split, group and duration are optional."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from momentgraph.datasets.records import Clip, Dataset, Event, Query, Span, Video
from momentgraph.datasets.sheet import Row, read_rows
from momentgraph.errors import InputError, bullet_list
from momentgraph.files import digest
from momentgraph.media.names import video_id

TEXT_COLUMNS = {
    "grounding": ("sentence", {"query", "caption", "description", "text"}),
    "events": ("label", {"class", "category", "event", "eventlabel"}),
}
COLUMNS = {
    "video": {"videoid", "videoname", "videofile", "vid", "file", "filename", "path", "clip"},
    "start": {"starttime", "startseconds", "startsec", "starts", "begin", "onset", "from"},
    "end": {"endtime", "endseconds", "endsec", "ends", "stop", "offset", "to"},
    "split": {"subset", "set", "partition"},
    "group": set(),
    "duration": {"videoduration"},
}
BACKGROUND_LABELS = {"background", "none", "other"}  # rows that mark the absence of an event
SPLIT_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "dev": "val", "testing": "test"}


@dataclass(frozen=True)
class Entry:
    origin: str
    video: Video
    text: str
    span: Span | None
    split: str | None


def read_table(path: Path, task: str) -> Dataset:
    """Read a CSV or TSV file. Every unreadable row is reported at once."""
    text_column, aliases = TEXT_COLUMNS[task]
    rows = read_rows(path, COLUMNS | {text_column: aliases}, required=["video", "start", "end", text_column])
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    entries, errors = [], []
    for row in rows:
        try:
            entries.append(_read_entry(row, text_column))
        except ValueError as error:
            errors.append(f"{row.origin}: {error}")
    if errors := errors or _contradictions(entries, task):
        raise InputError(bullet_list(f"{path} cannot be read:", errors))
    videos = dict(sorted({entry.video.id: entry.video for entry in entries}.items()))
    if all(abs(e.span[1] - e.span[0] - e.video.duration_seconds) < 0.1 for e in entries if e.span):
        # This duration column gives the length of each span, not of its video.
        videos = {name: replace(video, duration_seconds=0.0) for name, video in videos.items()}
    if task == "grounding":
        return Dataset(videos, queries=_queries(entries))
    return Dataset(videos, clips=_clips(entries))


def _read_entry(row: Row, text_column: str) -> Entry:
    cells = row.cells
    if row.has_extra_cells:
        raise ValueError(f"more cells than the header; quote any text that holds {row.separator!r}")
    if not cells["video"]:
        raise ValueError("the video is not named")
    text = " ".join(cells[text_column].split())
    # An events row without times says that the video holds no event.
    is_empty_clip = text_column == "label" and not cells["start"] and not cells["end"]
    if not is_empty_clip and not any(character.isalnum() for character in text):
        raise ValueError(f"the {text_column} is empty")
    span = None if is_empty_clip else (row.seconds("start"), row.seconds("end"))
    if text_column == "label" and text.lower() in BACKGROUND_LABELS:
        text, span = "", None
    duration = row.seconds("duration") if cells.get("duration") else 0.0
    split = "_".join(unicodedata.normalize("NFKC", cells.get("split", "")).lower().replace("-", " ").split())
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
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.video.id, entry.text, entry.split].append(entry)
    return tuple(
        Query(
            id=f"{video}#{digest([sentence, split])[:10]}",
            video=video,
            sentence=sentence,
            spans=tuple(sorted({entry.span for entry in rows if entry.span})),
            split=split,
            origin=", ".join(entry.origin for entry in rows),
        )
        for (video, sentence, split), rows in sorted(grouped.items())
    )


def _clips(entries: list[Entry]) -> tuple[Clip, ...]:
    """Labels are lower-cased, so that `Dog` and `dog` are one class."""
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.video.id].append(entry)
    clips = []
    for video, rows in sorted(grouped.items()):
        events = [Event(entry.text.lower(), entry.span, entry.origin) for entry in rows if entry.span]
        events = sorted(dict.fromkeys(events), key=lambda event: (event.span, event.label))
        labels = sorted({entry.text.lower() for entry in rows if entry.text})
        clips.append(Clip(video, tuple(labels), tuple(events), rows[0].split))
    return tuple(clips)
