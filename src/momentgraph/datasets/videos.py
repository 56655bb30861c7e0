"""Matching annotated videos to files, and checking those files."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets.records import Dataset, Video
from momentgraph.datasets.spans import check_spans
from momentgraph.errors import InputError, MediaError
from momentgraph.files import file_sha256
from momentgraph.media.names import list_media
from momentgraph.progress import track


def locate_videos(dataset: Dataset, folder: Path) -> Dataset:
    """Give each video its file and content hash, or the reason why it has none.

    A name that is no id is tried in any letter case, and then as the end of a path.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; set `videos` to the folder that holds the videos")
    by_id = list_media(folder)
    by_ending: dict[str, list[str]] = defaultdict(list)
    for name, files in by_id.items():
        parts = name.casefold().split("/")
        for first in range(len(parts)):
            by_ending["/".join(parts[first:])] += files

    def locate(video: Video) -> Video:
        name = video.id.casefold()
        files = by_id.get(video.id) or by_ending.get(name) or by_ending.get(name.removeprefix(prefix), [])
        if len(files) != 1:
            return replace(video, problem=f"could be {' or '.join(files)}" if files else "has no file")
        try:
            return replace(video, file=files[0], sha256=file_sha256(folder / files[0]))
        except OSError as error:
            return replace(video, problem=f"cannot be read: {error.strerror}")

    prefix = f"{folder.absolute().name.casefold()}/"  # tables often name videos from one folder up
    videos = {name: locate(video) for name, video in dataset.videos.items()}
    if all(video.problem for video in videos.values()):
        raise InputError(
            f"{folder} holds none of the {len(videos)} annotated videos, such as {min(videos)!r}"
        )
    return replace(dataset, videos=videos)


def hash_folder(folder: Path) -> dict[str, str]:
    """The content hash of every media file below a folder, by relative path."""
    if not (files := [file for group in list_media(folder).values() for file in group]):
        raise InputError(f"{folder} holds no videos")
    return {file: file_sha256(folder / file) for file in files}


def check_videos(dataset: Dataset, folder: Path, *, needs_sound: bool) -> Dataset:
    """Measure located videos, list those that are unusable, and fit the spans to the measured durations."""
    from momentgraph.media.container import probe

    def measure(video: Video) -> Video:
        if video.file is None:
            return video
        try:
            media = probe(folder / video.file)
        except MediaError as error:
            return replace(video, problem=str(error))
        lacking = (
            "picture" if not media.has_picture else "sound" if needs_sound and not media.has_sound else None
        )
        return replace(
            video, duration_seconds=media.duration_seconds, problem=lacking and f"has no {lacking}"
        )

    videos = {video.id: measure(video) for video in track(dataset.videos.values(), "checking videos")}
    problems = [f"{video.file or video.id} {video.problem}" for video in videos.values() if video.problem]
    return check_spans(replace(dataset, videos=videos, problems=(*dataset.problems, *problems)))
