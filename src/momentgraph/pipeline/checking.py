"""Every problem of an annotation file and its videos, found without encoding anything."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.prepare import find_videos
from momentgraph.datasets.records import Dataset, Query
from momentgraph.datasets.videos import check_videos
from momentgraph.media.names import list_media
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError

ROWS_NAMED = 5


@dataclass(frozen=True)
class Findings:
    task: str | None
    errors: list[str]  # the pipeline stops at these
    problems: list[str] = field(default_factory=list)  # it goes on, and changes or leaves out what they name
    videos: int = 0  # usable ones
    seconds: float = 0.0
    splits: dict[str, int] = field(default_factory=dict)  # queries or clips in each
    unannotated: list[str] = field(default_factory=list)
    moments: list[dict[str, object]] = field(default_factory=list)  # as the pipeline will read them


def check_footage(
    videos: Path, annotations: Path, task: str | None = None, format: str | None = None
) -> Findings:
    """Take the steps of `prepare_dataset` and of the split, and collect their errors instead of stopping."""
    errors = [] if videos.is_dir() else [f"{videos} is not a folder; give the one that holds the videos"]
    try:
        reading = read_annotations([annotations], task, format)
    except InputError as error:
        return Findings(task, [str(error), *errors])
    if errors:
        return Findings(reading.task, [*reading.errors, *errors])
    dataset = check_videos(find_videos(reading.dataset, videos), videos, reading.task)
    usable = [video for video in dataset.videos.values() if not video.problem]
    sizes, faults = _split(dataset) if usable else ({}, [f"{videos} holds no usable annotated video"])
    taken = {video.sound_file or video.file for video in dataset.videos.values()}
    return Findings(
        reading.task,
        [*sorted(reading.errors, key=_row_number), *faults],
        sorted(_with_rows(dataset, reading.origins), key=_row_number),
        len(usable),
        round(sum(video.duration_seconds for video in usable), 3),
        sizes,
        [file for files in list_media(videos).values() for file in files if file not in taken],
        list(_moments(dataset)),
    )


def _split(dataset: Dataset) -> tuple[dict[str, int], list[str]]:
    """Return each split's size under the default settings, or why there can be no splits."""
    try:
        members = assign_splits(dataset, SplitSettings()).members
    except InputError as error:
        given = Counter(item.split or "none" for item in dataset.items)
        return dict(given), [str(error)]
    return {split: len(items) for split, items in members.items()}, []


def _with_rows(dataset: Dataset, origins: dict[str, list[str]]) -> list[str]:
    """List the problems, with the rows that name a video put before that video's."""
    places = {}
    for video in dataset.videos.values():
        if video.problem and (rows := origins.get(video.id)):
            others = [origin.rpartition(" ")[2] for origin in rows[1:ROWS_NAMED]]
            more = f" and {len(rows) - ROWS_NAMED} more" if len(rows) > ROWS_NAMED else ""
            places[video.complaint] = f"{', '.join([rows[0], *others])}{more}: "
    return [places.get(problem, "") + problem for problem in dataset.problems]


def _row_number(message: str) -> int:
    return int(match[1]) if (match := re.search(r" row (\d+)", message)) else 0


def _moments(dataset: Dataset) -> Iterator[dict[str, object]]:
    for item in dataset.items:
        if isinstance(item, Query):
            marked = [(span, {"sentence": item.sentence}) for span in item.spans]
        else:
            marked = [(event.span, {"label": event.label}) for event in item.events]
        for (start, end), text in marked:
            yield {
                "video": dataset.videos[item.video].file,
                "start": start,
                "end": end,
                **text,
                "split": item.split,
            }
