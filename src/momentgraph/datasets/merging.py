"""Merging the rows of any reader into videos, queries and clips."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.records import Clip, Dataset, Event, Query, Video, group_key
from momentgraph.datasets.spans import ORIGIN_SEPARATOR
from momentgraph.media.names import media_suffix, video_id
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.hashing import digest

TEXT_COLUMN = {"grounding": "sentence", "events": "label"}
BACKGROUND_LABELS = {"background", "none", "other"}  # rows that mark the absence of an event
SPLIT_SPELLINGS = (
    dict.fromkeys(("training", "trainset", "train_set", "training_set"), "train")
    | dict.fromkeys(("validation", "valid", "dev", "valset", "devset", "val_set", "validation_set"), "val")
    | dict.fromkeys(("testing", "testset"), "test")
)


@dataclass(frozen=True)
class Reading:
    """All that could be read of some annotations, and all that could not."""

    task: str
    dataset: Dataset
    errors: list[str]
    origins: dict[str, list[str]]  # the rows that name each video
    harmless: tuple[str, ...] = ()  # those of the data set's problems that only name a README or the like

    def require(self) -> Dataset:
        """Return the data set, or report every error at once."""
        if self.errors:
            raise InputError(bullet_list("The annotations cannot be read:", self.errors))
        return self.dataset


def keyword(text: str) -> str:
    """Spell a label or a split in one way, so that `Dog.` and `dog` are one class."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".,; ")


def split_name(text: str) -> str:
    name = re.sub(r"[ -]+", "_", keyword(text))
    return SPLIT_SPELLINGS.get(name, name)


def merge_rows(rows: Sequence[tuple[Reader, Annotation]], task: str) -> Reading:
    """Check each row, and join those of one video, query or clip. The order of the rows does not matter."""
    suffixes = defaultdict[str, set[str]](set)
    for name in {row.video for reader, row in rows if not reader.is_benchmark}:
        suffixes[video_id(name)] |= {media_suffix(name)} - {""}
    videos, origins = dict[str, Video](), defaultdict[str, list[str]](list)
    errors, problems, published, typed = [], [], [], []
    for reader, row in rows:
        faults = list(row.faults or _faults(row, reader))
        if 0 < len(row.video) <= limits.NAME.most:
            name, suffix = (row.video, "") if reader.is_benchmark else _identify(row.video, suffixes)
            known = videos.get(name) or Video(name, is_fixed_length=reader.is_fixed_length, suffix=suffix)
            if known.group and row.group and group_key(known.group) != group_key(row.group):
                faults.append(f"{name} has another group, {known.group}, in {origins[name][0]}")
            # Files may round a duration differently.
            seconds = max(known.duration_seconds, row.duration_seconds)
            videos[name] = replace(known, duration_seconds=seconds, group=known.group or row.group)
            origins[name].append(row.origin)
        if faults:
            errors += [f"{row.origin[: 2 * limits.NAME.most]}: {fault}" for fault in faults]
        elif not reader.is_benchmark:
            typed.append(_normalised(row, name, task))
        elif any(map(str.isalnum, row.text)) or (task == "events" and not row.spans):
            published.append(row)
        else:
            problems.append(f"{row.origin}: the {TEXT_COLUMN[task]} is empty; dropped")
    if task == "events":
        published, leaked = _without_leaks(published)
        problems += [f"{row.origin}: {row.video} is also outside training; dropped" for row in leaked]
    errors += [*_split_faults([*published, *typed] if task == "events" else typed, task)]
    errors += _qid_faults(published, typed)
    dataset = Dataset(dict(sorted(videos.items())), problems=tuple(problems))
    if task == "events":
        limits.CLASSES.check(
            len({row.text for row in (*published, *typed) if row.text}), rows[0][0].path if rows else ""
        )
        dataset = replace(dataset, clips=tuple(_clips([*published, *typed])))
    else:
        dataset = replace(dataset, queries=tuple(_queries(published, typed)))
    uses = Counter((row.split, row.video, row.text, span) for row in typed for span in row.spans)
    repeats = ((key[0], "repeated_rows") for key, count in uses.items() for _ in range(count - 1))
    return Reading(task, dataset.with_changes(repeats), errors, dict(origins))


def _identify(name: str, suffixes: dict[str, set[str]]) -> tuple[str, str]:
    """Return a video's id and the extension that rows give it. Only a.mp4 beside a.mov keeps it in the id."""
    stem = video_id(name)
    return (
        (stem + media_suffix(name), "")
        if len(suffixes[stem]) > 1
        else (stem, min(suffixes[stem], default=""))
    )


def _faults(row: Annotation, reader: Reader) -> Iterator[str]:
    task, column = reader.task, TEXT_COLUMN[reader.task]
    may_be_empty = reader.is_benchmark and reader.needs_times  # the row is then dropped, and listed
    if not row.video:
        yield "the video is not named"
    if fault := limits.NAME.fault(len(row.video)):
        yield f"the video {fault}"
    if fault := (limits.NAME if task == "events" else limits.SENTENCE).fault(len(row.text.strip())):
        yield f"the {column} {fault}"
    elif not (may_be_empty or any(map(str.isalnum, row.text))) and (row.spans or task == "grounding"):
        yield f"the {column} is empty"
    if task == "grounding" and reader.needs_times and not row.spans:
        yield "the sentence has no span"
    if not all(math.isfinite(time) for span in row.spans for time in span):
        yield "a time is not a finite number"


def _normalised(row: Annotation, video: str, task: str) -> Annotation:
    text = keyword(row.text) if task == "events" else " ".join(row.text.split())
    if task == "events" and text in BACKGROUND_LABELS:
        return replace(row, video=video, text="", spans=())
    return replace(
        row, video=video, text=text, spans=[(float(start), float(end)) for start, end in row.spans]
    )


def _without_leaks(rows: Sequence[Annotation]) -> tuple[list[Annotation], list[Annotation]]:
    """Set apart the training rows of videos that another split has too, as AVE does under a second class."""
    held_out = {row.video for row in rows if row.split not in (None, "train")}
    kept, leaked = list[Annotation](), list[Annotation]()
    for row in rows:
        (leaked if row.split == "train" and row.video in held_out else kept).append(row)
    return kept, leaked


def _split_faults(rows: Sequence[Annotation], task: str) -> Iterator[str]:
    first_of_video: dict[str, Annotation] = {}
    has_splits = any(row.split for row in rows)
    for row in rows:
        first = first_of_video.setdefault(row.video, row)
        if has_splits and not row.split:
            yield f"{row.origin}: the split is empty, though other rows have one"
        elif task == "events" and first.split and row.split != first.split:
            yield f"{row.origin}: {row.video} has another split in {first.origin}"


def _qid_faults(published: Sequence[Annotation], typed: Sequence[Annotation]) -> Iterator[str]:
    """Refuse an id that two queries of a split share. A table's rows share one to give it several spans."""
    firsts = dict[tuple[str | None, str], Annotation]()
    for rows in (published, typed):
        for row in (row for row in rows if row.qid is not None):
            first = firsts.setdefault((row.split, str(row.qid)), row)
            if first is not row and (rows is published or (first.video, first.text) != (row.video, row.text)):
                yield f"{row.origin}: the id {row.qid} is another query's, in {first.origin}"


def _queries(published: Sequence[Annotation], typed: Sequence[Annotation]) -> Iterator[Query]:
    """Make a query of each benchmark row. Other rows that repeat a video's sentence are one query."""
    queries = []
    for row in published:
        sentence, spans = row.text.strip(), tuple(row.spans)
        name = f"{row.video}#{digest([sentence, spans])[:10]}"
        queries.append(Query(name, row.video, sentence, spans, row.split, row.origin, row.qid))
    repeats = defaultdict(list)
    for row in typed:
        repeats[row.video, row.text, row.split, row.qid].append(row)
    for (video, sentence, split, qid), rows in repeats.items():
        origins = {span: row.origin for row in reversed(rows) for span in row.spans}
        spans, name = tuple(sorted(origins)), f"{video}#{digest([sentence, split])[:10]}"
        origin = ORIGIN_SEPARATOR.join(origins[span] for span in spans) or rows[0].origin
        queries.append(Query(name, video, sentence, spans, split, origin, qid))
    own_ids = Counter(str(query.qid) for query in queries if query.qid is not None)
    if set(own_ids.values()) == {1}:
        queries = [query if query.qid is None else replace(query, id=str(query.qid)) for query in queries]
    # Other ids come from content, and the benchmarks repeat some rows, so a repeat gets a number.
    uses = Counter[str]()
    for query in sorted(queries, key=lambda query: (query.id, query.split or "", query.spans)):
        uses[query.id] += 1
        yield query if uses[query.id] == 1 else replace(query, id=f"{query.id}-{uses[query.id]}")


def _clips(rows: Sequence[Annotation]) -> Iterator[Clip]:
    by_video = defaultdict(list)
    for row in rows:
        by_video[row.video].append(row)
    for video, own in sorted(by_video.items()):
        events = dict.fromkeys(Event(row.text, span, row.origin) for row in own for span in row.spans)
        labels = sorted({row.text for row in own if row.text})
        yield Clip(video, tuple(labels), tuple(sorted(events, key=lambda e: (e.span, e.label))), own[0].split)
