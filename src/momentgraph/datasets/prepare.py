"""From annotation files and a folder of videos to one checked data set."""

from pathlib import Path

from momentgraph.datasets.records import Dataset
from momentgraph.datasets.table import read_table
from momentgraph.datasets.videos import check_videos, locate_videos


def read_annotations(path: Path, task: str) -> Dataset:
    return read_table(path, task)


def prepare_dataset(annotations: Path, videos: Path, task: str) -> Dataset:
    located = locate_videos(read_annotations(annotations, task), videos)
    return check_videos(located, videos, needs_sound=task == "events")
