"""Annotated videos, with one record type for each task. Times are seconds from the video's start."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

Span = tuple[float, float]


@dataclass(frozen=True)
class Video:
    """An annotated video. One with a `problem` is never encoded, and its test items count as misses."""

    id: str
    duration_seconds: float = 0.0
    file: str | None = None  # below the data set's folder
    sha256: str | None = None
    group: str | None = None  # videos of one group never lie on both sides of a split
    problem: str | None = None
    sound_file: str | None = None  # where the sound is kept apart, and `file` is a folder of frames
    is_fixed_length: bool = False  # the annotations' duration holds, whatever the file's
    is_mute: bool = False  # it has no sound, and is heard as silence
    suffix: str = ""  # the extension that the annotations give it, if the id leaves that out
    streams_sha256: str | None = None  # of the streams that the task reads, whatever their container

    @property
    def complaint(self) -> str:
        return f"{self.file or self.id + self.suffix} {self.problem}"


def group_key(group: str) -> str:
    """Spell a group in one way, so that `Site 01`, `site_1` and `Site1` are the same."""
    spaced = re.sub(r"_|(?<=\w)-(?=\w)", " ", unicodedata.normalize("NFKC", group).casefold())
    return re.sub(r"(?<![\d.])0+(?=\d)|\.0?$|(?<!\d) | (?!\d)", "", " ".join(spaced.split()))


@dataclass(frozen=True)
class Query:
    """A sentence and the one or more spans that it describes."""

    id: str
    video: str
    sentence: str
    spans: tuple[Span, ...]
    split: str | None = None  # as the annotations give it
    origin: str = field(default="", compare=False)  # file and row, for messages
    qid: int | str | None = None  # the annotations' own id. Unlike `id`, it may recur in another split


@dataclass(frozen=True)
class Event:
    label: str
    span: Span
    origin: str = field(default="", compare=False)


@dataclass(frozen=True)
class Clip:
    """One video's events. `labels` may also name a class that never occurs in it, as in OV-AVEBench."""

    video: str
    labels: tuple[str, ...]
    events: tuple[Event, ...]
    split: str | None = None

    @property
    def id(self) -> str:
        return self.video


@dataclass(frozen=True)
class Dataset:
    """Checked annotations: `queries` for grounding, `clips` for events."""

    videos: dict[str, Video]
    queries: tuple[Query, ...] = ()
    clips: tuple[Clip, ...] = ()
    problems: tuple[str, ...] = ()  # one line for each row or video that was changed, dropped or unusable
    notes: tuple[str, ...] = ()  # what every table of results must say about these data
    # What cleaning changed or merged, by the annotations' split ("" for none). The keys of each count are
    # "empty_or_reversed", "ends_after_video" and "repeated_rows"; a count of zero is left out.
    changed_rows: dict[str, dict[str, int]] = field(default_factory=dict, compare=False)

    @property
    def items(self) -> list[Query | Clip]:
        return [*self.queries, *self.clips]

    def with_changes(self, changes: Iterable[tuple[str | None, str]]) -> "Dataset":
        """Add one to `changed_rows` for each (split, kind of change)."""
        counts = {split: Counter(kinds) for split, kinds in self.changed_rows.items()}
        for split, kind in changes:
            counts.setdefault(split or "", Counter())[kind] += 1
        return replace(
            self, changed_rows={split: dict(sorted(counts[split].items())) for split in sorted(counts)}
        )
