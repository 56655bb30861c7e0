"""From annotation files and a folder of videos to one checked data set."""

from collections.abc import Sequence
from pathlib import Path

from momentgraph.datasets.annotations import read_queries
from momentgraph.datasets.records import Dataset
from momentgraph.datasets.table import read_table
from momentgraph.datasets.videos import check_videos, locate_videos
from momentgraph.errors import InputError


def read_annotations(paths: Sequence[Path], task: str) -> Dataset:
    if task == "grounding":
        return read_queries(paths)
    if len(paths) > 1:
        raise InputError(f"events are read from one table, not from {', '.join(map(str, paths))}")
    return read_table(paths[0], task)


def prepare_dataset(annotations: Sequence[Path], videos: Path, task: str) -> Dataset:
    located = locate_videos(read_annotations(annotations, task), videos)
    return check_videos(located, videos, needs_sound=task == "events")
