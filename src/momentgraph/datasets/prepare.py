"""From annotation files and a folder of videos to one checked data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.ov_avebench import is_preprocessed, locate_preprocessed
from momentgraph.datasets.records import Dataset
from momentgraph.datasets.settings import Clipping, SoundRule
from momentgraph.datasets.spans import as_published
from momentgraph.datasets.videos import check_videos, locate_videos
from momentgraph.utils.errors import InputError


def find_videos(dataset: Dataset, folder: Path) -> Dataset:
    is_fixed = all(video.is_fixed_length for video in dataset.videos.values())
    return (locate_preprocessed if is_fixed and is_preprocessed(folder) else locate_videos)(dataset, folder)


def locate_dataset(
    annotations: Sequence[Path], videos: Path | None, task: str, format: str | None = None
) -> Dataset:
    """Read the annotations and find their videos' files. That is all that `prepare_dataset` depends on."""
    dataset = read_annotations(annotations, task, format).require()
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
    modalities: Sequence[str] = ("visual", "audio"),
    clipping: Clipping = "measured",
) -> Dataset:
    """Read, locate and measure. Without `videos`, the annotations must give the durations."""
    located = locate_dataset(annotations, videos, task, format)
    return fit_dataset(located, videos, task, without_sound, modalities, clipping)


def fit_dataset(
    located: Dataset,
    folder: Path | None,
    task: str,
    without_sound: SoundRule,
    modalities: Sequence[str],
    clipping: Clipping,
) -> Dataset:
    """Check the videos and fit the spans by a benchmark's rule, which must not depend on anyone's copies."""
    if clipping != "measured":
        videos = {
            id: replace(v, is_fixed_length=bool(v.duration_seconds)) for id, v in located.videos.items()
        }
        located = replace(located, videos=videos)
    if clipping != "none":
        return check_videos(located, folder, task, without_sound, modalities)
    training = tuple(query for query in located.queries if query.split in (None, "train"))
    fitted = check_videos(replace(located, queries=training), folder, task, without_sound, modalities)
    scored = (as_published(query) for query in located.queries if query.split not in (None, "train"))
    queries = tuple(sorted((*fitted.queries, *scored), key=lambda query: query.id))
    note = "Validation and test spans are scored as published, even where they pass the video's end."
    return replace(fitted, queries=queries, notes=(*fitted.notes, note))
