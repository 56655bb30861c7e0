"""Matching annotated videos to files, and checking those files."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets.records import Dataset, Video
from momentgraph.datasets.spans import check_spans
from momentgraph.errors import InputError, MediaError
from momentgraph.files import file_sha256
from momentgraph.media.names import list_media
from momentgraph.progress import track

# ActivityNet puts `v_` before the id, and VGGSound the start time after it.
YOUTUBE_NAME = re.compile(r"(?:v_)?([\w-]{11})(?:_\d{6})?")


def locate_videos(dataset: Dataset, folder: Path) -> Dataset:
    """Give each video its file and content hash, or the reason why it has none.

    A name that is no id is tried in any letter case, as the end of a path, and as a YouTube id.
    """
    by_id = list_media(folder)
    by_ending: dict[str, list[str]] = defaultdict(list)
    for name, files in by_id.items():
        # Tables often name videos from one folder up.
        parts = f"{folder.absolute().name}/{name}".casefold().split("/")
        for first in range(len(parts)):
            by_ending["/".join(parts[first:])] += files
    by_youtube_id: dict[str, list[str]] = defaultdict(list)
    for name, files in by_id.items():
        if match := YOUTUBE_NAME.fullmatch(name.rpartition("/")[2]):
            by_youtube_id[match[1]] += files

    def locate(video: Video) -> Video:
        files = by_id.get(video.id) or by_ending[video.id.casefold()] or by_youtube_id[video.id]
        files = files or by_youtube_id[video.id.removeprefix("v_")]
        if len(files) != 1:
            return replace(video, problem=f"could be {' or '.join(files)}" if files else "has no file")
        try:
            return replace(video, file=files[0], sha256=file_sha256(folder / files[0]))
        except OSError as error:
            return replace(video, problem=f"cannot be read: {error.strerror}")

    return replace(dataset, videos={name: locate(video) for name, video in dataset.videos.items()})


def hash_folder(folder: Path) -> dict[str, str]:
    """The content hash of every media file below a folder, by relative path."""
    if not (files := [file for group in list_media(folder).values() for file in group]):
        raise InputError(f"{folder} holds no videos")
    return {file: file_sha256(folder / file) for file in files}


def check_videos(dataset: Dataset, folder: Path | None, *, needs_sound: bool) -> Dataset:
    """Measure located videos, list those that are unusable, and fit the spans to the measured durations."""
    from momentgraph.media.container import probe

    def measure(video: Video) -> Video:
        if folder is None:
            return (
                video
                if video.duration_seconds
                else replace(video, problem="has no duration in the annotations")
            )
        if video.file is None:
            return video
        try:
            media = probe(folder / (video.sound_file or video.file))
            if not media.has_picture and not video.sound_file:
                raise MediaError("has no picture")
            if needs_sound and not media.has_sound:
                raise MediaError("has no sound")
        except MediaError as error:
            return replace(video, problem=str(error))
        return video if video.is_fixed_length else replace(video, duration_seconds=media.duration_seconds)

    videos = {video.id: measure(video) for video in track(dataset.videos.values(), "checking videos")}
    problems = [f"{video.file or video.id} {video.problem}" for video in videos.values() if video.problem]
    return check_spans(replace(dataset, videos=videos, problems=(*problems, *dataset.problems)))
