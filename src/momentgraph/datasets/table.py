"""The plain table: video, start, end, and a sentence or a label; split, group and duration are optional."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.merging import BACKGROUND_LABELS, TEXT_COLUMN, keyword, split_name
from momentgraph.datasets.sheet import Header, TableRow, find_header, rows_below
from momentgraph.utils.errors import InputError

BEHAVIOUR = {word + part for word in ("behavior", "behaviour") for part in ("", "s", "name", "code", "label")}
DOINGS = {"action", "activity", *BEHAVIOUR}  # beside a query or a caption, these only say what sort it is
REMARKS = {"description", "text"}  # beside a behaviour, these are notes on the recording
# Beside any of these, it is open whether a description is the sentence.
CLASS_LIKE = re.compile(
    "behavio|verhalten|comporta?e?ment|etho|gesture|act(?:ion|ivit)|event|class|categor|label(?!l?e[dr])"
    "|species|^(?:code|tags?|type|state)$"
)
TEXT_ALIASES = {
    "grounding": {"sentences", "query", "caption", "narration", *REMARKS},
    "events": {"labels", "class", "classname", "category", "event", "eventlabel", "eventlabels", "eventtype"}
    | DOINGS,
}
TIME_ENDINGS = ("", "time", "times", "timestamp", "s", "seconds", "sec", "secs", "timesec", "timeseconds")
COLUMNS = {
    "video": {"vid", "filename", "filepath", "path", "file", "clip", "clipid", "clipname", "movie"}
    | {f"video{part}" for part in ("s", "id", "name", "file", "filename", "path")}
    | {f"mediafile{part}" for part in ("", "name", "path")},
    "start": {"timestart", "tstart", "onset", "from", "in", "timein"}
    | {word + unit for word in ("start", "begin") for unit in TIME_ENDINGS},
    "end": {"timeend", "tend", "offset", "to", "out", "timeout"}
    | {word + unit for word in ("end", "stop", "finish") for unit in TIME_ENDINGS},
    "split": {"subset", "set", "partition", "splits", "splitname", "datasplit"},
    "group": {"grp", "grpid", "groups", "grouping", "videogroup", "clipgroup", "splitgroup"}
    | {
        f"group{part}"
        for part in ("id", "ids", "idx", "index", "uid", "uuid", "name", "key", "code", "label")
    }
    | {f"group{part}" for part in ("no", "nr", "num", "number")},
    "duration": set(),
    "videoduration": {"mediaduration", "videolength"},
}
# Columns that are read only to see whether they contradict the times.
TIME_CHECKS = {"unit": {"units", "timeunit", "timeunits"}} | {
    f"{word}seconds": {f"{word}{unit}" for unit in ("s", "sec", "secs")} for word in ("start", "end")
}
OTHER_UNIT = re.compile(r"ms|msecs?|milli\w*|mins?|minutes?|hours?|frames?|samples?", re.IGNORECASE)
CLASS_LIST = re.compile(r"\w(?:,| ?[;|] ?)\w")  # a comma and a space are part of many AudioSet names
SPLIT_LIKE = re.compile(r"split|^fold\d*$|^train.*test$|^dataset$")
ABSENT = "absent"  # as both times, it says that the class never occurs in the video
# Na and Nan are people's names.
MISSING = re.compile(r"(?!Nan?$)(?i:#?n/?a|<na>|nan|null|none|[-.?\u2013\u2014]*)")
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0)!)")


class Table(Reader):
    tasks = ("grounding", "events")

    @staticmethod
    def recognises(head: str) -> bool:
        is_other = head.startswith(("{", "[")) or "##" in head.partition("\n")[0]
        return not is_other and bool(re.search("[\t,;|]", head))

    def find_task(self) -> str:
        """Choose grounding for a sentence column and events for a label. Those names outrank aliases."""
        header = find_header(self.path, {column: COLUMNS[column] for column in ("video", "start", "end")})
        notes = REMARKS if BEHAVIOUR.intersection(header.names) else set()
        if (TEXT_ALIASES["grounding"] - REMARKS).intersection(header.names):
            notes = notes | DOINGS
        found = {task: header.positions(TEXT_COLUMN[task], TEXT_ALIASES[task] - notes) for task in self.tasks}
        exact = [task for task in found if TEXT_COLUMN[task] in header.names]
        if not (tasks := exact or [task for task in found if found[task]]):
            raise InputError(
                f"{self.path} needs a column named sentence, for grounding, or label, for events"
            )
        if tasks == ["grounding"] and header.names[found["grounding"][0]] in REMARKS:
            found["events"] = [at for at, name in enumerate(header.names) if CLASS_LIKE.search(name)]
            tasks = [task for task in found if found[task]]
        if len(tasks) > 1:
            rivals = " and ".join(repr(header.cells[found[task][0]]) for task in tasks)
            raise InputError(
                f"{self.path} has both {rivals}; name one sentence or label, or choose with --task"
            )
        return tasks[0]

    def read(self) -> Iterator[Annotation]:
        column = TEXT_COLUMN[self.task]
        columns = COLUMNS | {column: TEXT_ALIASES[self.task]}
        if self.task == "grounding":
            columns["qid"] = {"queryid"}
        if self.needs_times:
            columns |= TIME_CHECKS
        else:
            del columns["start"], columns["end"], columns["duration"]
        required = {name: columns[name] for name in ("video", "start", "end", column) if name in columns}
        header = find_header(self.path, required)
        if not (rows := rows_below(self.path, header, columns)):
            raise InputError(f"{self.path} has no rows below its header")
        if self.needs_times and "split" not in rows[0].cells and len(self.others) <= 1:
            self._refuse_unread_splits(header)
        is_plural = header.names[header.positions(column, columns[column])[0]].endswith("labels")
        for row in rows if is_plural else ():
            if CLASS_LIST.search(text := row.cells[column]):
                raise InputError(f"{row.origin}: {text[:80]!r} lists several classes; give each its row")
        durations = _video_durations(rows)
        return (_annotation(row, column, durations.get(row.cells["video"], 0.0)) for row in rows)

    def _refuse_unread_splits(self, header: Header) -> None:
        """Refuse a column of splits under an unknown name, in whose place random ones would be drawn."""
        for cell, name in zip(header.cells, header.names, strict=True):
            rows = rows_below(self.path, header, {name: ()}) if SPLIT_LIKE.search(name) else []
            if {"train"} < {split_name(row.cells[name]) for row in rows}:
                raise InputError(f"{self.path}: column {cell!r} holds splits; name it split, or remove it")


def _annotation(row: TableRow, column: str, duration: float) -> Annotation:
    text, faults, times = row.cells[column], row.length_faults(), []
    is_blank = not _optional(row, column) and text.lower() != "none"
    if SPREADSHEET_ERROR.fullmatch(text):
        faults.append(f"the {column} is the spreadsheet's error {text}")
    if column == "label" and not _optional(row, "start") and not _optional(row, "end"):
        if not is_blank and keyword(text) not in BACKGROUND_LABELS:
            faults.append(f"{text!r} has no times; give them, or write {ABSENT} in both if it never occurs")
    elif not faults and (
        column != "label" or {keyword(row.cells[at]) for at in ("start", "end")} != {ABSENT}
    ):
        for name in (name for name in ("start", "end") if name in row.cells):
            try:
                times.append(row.seconds(name))
            except ValueError as error:
                faults.append(str(error))
        if is_blank:
            faults.append(f"the {column} is {text or 'empty'}")
        faults += _contradictions(row)
    if row.stray_separator:
        faults = [f"more cells than the header; quote any text that holds {row.stray_separator!r}"]
    spans = [(times[0], times[1])] if len(times) == 2 else []
    split, group, own_id = _optional(row, "split"), _optional(row, "group"), _optional(row, "qid")
    # QVHighlights' scorer tells 7 from "7".
    qid = int(own_id) if own_id and re.fullmatch(r"0|[1-9][0-9]{0,17}", own_id) else own_id
    return Annotation(
        row.cells["video"], "" if is_blank else text, spans, row.origin, split, group, duration, faults, qid
    )


def _contradictions(row: TableRow) -> Iterator[str]:
    """Yield what other cells say against reading the times as seconds."""
    if OTHER_UNIT.fullmatch(unit := row.cells.get("unit", "")):
        yield f"the unit is {unit}; convert the times to seconds"
    for name, other in (("start", "startseconds"), ("end", "endseconds")):
        with suppress(KeyError, ValueError):
            if other in row.cells and abs(row.seconds(name) - row.seconds(other)) >= 1:
                yield f"{name} is {row.cells[name]}, but in seconds {row.cells[other]}; keep one column"


def _optional(row: TableRow, column: str) -> str | None:
    """Return a cell, or None where it is empty or says so, as `NA` does."""
    return None if MISSING.fullmatch(cell := row.cells.get(column, "")) else cell


def _video_durations(rows: list[TableRow]) -> dict[str, float]:
    """Return the videos' stated lengths, or none where `duration` may as well be the length of each span."""
    column = "videoduration" if "videoduration" in rows[0].cells else "duration"
    if column not in rows[0].cells:
        return {}
    stated, fitting, differing = defaultdict[str, list[float]](list), 0, 0
    for row in rows:
        with suppress(ValueError, KeyError):
            stated[row.cells["video"]] += [seconds := row.seconds(column)]
            start, end = row.seconds("start"), row.seconds("end")
            # Lengths are often rounded, or count both ends. And no video ends before its span starts.
            fits = abs(end - start - seconds) <= 1 or start >= seconds
            # A span from 0 that fits may be the whole video, and speaks for neither reading.
            fitting, differing = fitting + (fits and start > 0), differing + (not fits)
    varies = any(max(own) - min(own) >= 1 for own in stated.values() if own)
    if column == "duration" and (varies or fitting >= differing):
        return {}
    return {video: max(own) for video, own in stated.items() if own}
