"""Every problem of an annotation file and its videos or features, found without encoding anything."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.merging import Reading
from momentgraph.datasets.prepare import find_videos
from momentgraph.datasets.records import Dataset, Query
from momentgraph.datasets.spans import check_spans
from momentgraph.datasets.videos import check_videos
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.features.importing import import_failures, with_archive_durations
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
    notes: list[str] = field(default_factory=list)  # worth saying, but no fault of the data


def check_footage(
    videos: Path | None,
    annotations: Path,
    task: str | None = None,
    format: str | None = None,
    features: ImportedSettings | None = None,
) -> Findings:
    """Take the steps of `prepare`, `split` and an import, and collect their errors instead of stopping."""
    is_misnamed = videos and not videos.is_dir()
    errors = [f"{videos} is not a folder; give the one that holds the videos"] if is_misnamed else []
    try:
        reading = read_annotations([annotations], task, format)
    except InputError as error:
        return Findings(task, [str(error), *errors])
    if errors:
        return Findings(reading.task, [*reading.errors, *errors])
    errors = sorted(reading.errors, key=_row_number)
    try:
        dataset = _prepare(reading, videos, features)
        is_usable = not all(video.problem for video in dataset.videos.values())
        nothing = f"{videos or annotations} holds no usable annotated video"
        sizes, faults = _split(dataset) if is_usable else ({}, [nothing])
        if features and is_usable:
            dataset = _without_unimported(dataset, features)
    except InputError as error:
        return Findings(reading.task, [*errors, str(error)])
    usable = [video for video in dataset.videos.values() if not video.problem]
    taken = {video.sound_file or video.file for video in dataset.videos.values()}
    problems = _with_rows(dataset, reading.origins)
    return Findings(
        reading.task,
        [*errors, *faults],
        sorted((line for line in problems if line not in reading.harmless), key=_row_number),
        len(usable),
        round(sum(video.duration_seconds for video in usable), 3),
        sizes,
        [file for own in list_media(videos).values() for file in own if file not in taken] if videos else [],
        list(_moments(dataset, by_file=bool(videos))),
        list(reading.harmless),
    )


def _prepare(reading: Reading, videos: Path | None, features: ImportedSettings | None) -> Dataset:
    dataset = reading.dataset
    if videos:
        return check_videos(find_videos(dataset, videos), videos, reading.task)
    if not features:
        return check_spans(dataset)  # the annotations alone, which need no durations yet
    return check_videos(with_archive_durations(dataset, features), None, reading.task)


def _without_unimported(dataset: Dataset, features: ImportedSettings) -> Dataset:
    durations = {name: video.duration_seconds for name, video in dataset.videos.items() if not video.problem}
    failures = import_failures(features, durations)
    failed = {name: replace(dataset.videos[name], problem=reason) for name, reason in failures.items()}
    problems = (*(video.complaint for video in failed.values()), *dataset.problems)
    return replace(dataset, videos=dataset.videos | failed, problems=problems)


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


def _moments(dataset: Dataset, by_file: bool) -> Iterator[dict[str, object]]:
    for item in dataset.items:
        if isinstance(item, Query):
            marked = [(span, {"sentence": item.sentence}) for span in item.spans]
        else:
            marked = [(event.span, {"label": event.label}) for event in item.events]
        for (start, end), text in marked:
            yield {
                "video": dataset.videos[item.video].file if by_file else item.video,
                "start": start,
                "end": end,
                **text,
                "split": item.split,
            }
