"""From annotation files and a folder of videos to one checked data set."""

from collections.abc import Sequence
from pathlib import Path

from momentgraph.datasets.annotations import read_queries
from momentgraph.datasets.ov_avebench import (
    LABELS,
    META,
    is_preprocessed,
    locate_preprocessed,
    read_ov_avebench,
)
from momentgraph.datasets.records import Dataset
from momentgraph.datasets.settings import SoundRule
from momentgraph.datasets.table import read_table
from momentgraph.datasets.videos import check_videos, locate_videos
from momentgraph.utils.errors import InputError


def read_annotations(paths: Sequence[Path], task: str) -> Dataset:
    if task == "grounding":
        return read_queries(paths)
    files = {file.name: file for path in paths for file in (path.iterdir() if path.is_dir() else [path])}
    if META in files and LABELS in files:
        return read_ov_avebench(files[META], files[LABELS])
    if len(paths) > 1 or paths[0].is_dir():
        raise InputError(f"{', '.join(map(str, paths))}: events need one table, or {META} and {LABELS}")
    return read_table(paths[0], task)


def find_videos(dataset: Dataset, folder: Path) -> Dataset:
    is_fixed = all(video.is_fixed_length for video in dataset.videos.values())
    return (locate_preprocessed if is_fixed and is_preprocessed(folder) else locate_videos)(dataset, folder)


def locate_dataset(
    annotations: Sequence[Path], videos: Path | None, task: str, format: str | None = None
) -> Dataset:
    """All that `prepare_dataset` depends on, found without opening a video."""
    dataset = read_annotations(annotations, task)
    if videos is None:
        return dataset
    if not videos.is_dir():
        raise InputError(f"{videos} is not a folder; set `videos` to the folder that holds the videos")
    located = find_videos(dataset, videos)
    if all(video.problem for video in located.videos.values()):
        example = next(iter(located.videos.values()))
        raise InputError(f"{videos} holds none of the annotated videos: {example.id} {example.problem}")
    return located


def prepare_dataset(
    annotations: Sequence[Path],
    videos: Path | None,
    task: str,
    without_sound: SoundRule = "skip",
    format: str | None = None,
) -> Dataset:
    """Without `videos`, as with imported features, the annotations must give the durations."""
    return check_videos(locate_dataset(annotations, videos, task, format), videos, task, without_sound)
