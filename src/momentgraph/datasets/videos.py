"""Matching annotated videos to files, and checking those files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets.records import Clip, Dataset, Video
from momentgraph.datasets.settings import SoundRule
from momentgraph.datasets.spans import check_spans
from momentgraph.media.matching import EXCERPT, NameIndex
from momentgraph.media.names import SOUND_SUFFIXES, list_files, list_media, media_suffix, video_id
from momentgraph.media.source import Source
from momentgraph.utils.errors import InputError, MediaError, bullet_list
from momentgraph.utils.hashing import digest, file_sha256
from momentgraph.utils.progress import track

DRIFT_SECONDS = 2.0  # copies of one video, cut or measured by other tools, differ in length by less
ROUNDING_SECONDS = 0.05  # an end written to one decimal may pass the video's by this much


def locate_videos(dataset: Dataset, folder: Path) -> Dataset:
    """Give each video its file and content hash, or the reason why it has none.

    An extension that the annotations give must be the file's, but DCASE's a.wav also finds a.mp4.
    """
    media = (file for files in list_media(folder).values() for file in files)
    index = NameIndex(media, folder.absolute().name, dataset.videos)
    # A row may name any file, which the decoder then judges.
    any_file = {video_id(file): [file] for file in list_files(folder) if not media_suffix(file)}

    def locate(video: Video) -> Video:
        name, suffix = video_id(video.id + video.suffix), media_suffix(video.id + video.suffix)
        matches = [*index.candidates(name), any_file.get(name, [])]
        files = next(filter(None, (_narrow(files, suffix) for files in matches)), [])
        if len(files) > 1:
            return replace(video, problem=f"could be {' or '.join(files)}")
        if not files:
            near = next((f"; {files[0]} has another extension" for files in matches if files), "")
            return replace(video, problem=f"has no file{near}")
        try:
            return replace(video, file=files[0], sha256=file_sha256(folder / files[0]))
        except OSError as error:
            return replace(video, problem=f"cannot be read: {error.strerror}")

    return _merge_clips(replace(dataset, videos={name: locate(v) for name, v in dataset.videos.items()}))


def _narrow(files: list[str], suffix: str) -> list[str]:
    """Keep the files with this extension. Given none, a sound track or a GIF gives way to its video."""
    exact = [file for file in files if media_suffix(file) == suffix]
    if suffix and (exact or suffix not in SOUND_SUFFIXES):
        return exact
    return [file for file in files if media_suffix(file) not in {*SOUND_SUFFIXES, ".gif"}] or files


def _merge_clips(dataset: Dataset) -> Dataset:
    """Merge the clips of two spellings of one file. Apart, each would call the other's events background."""
    merged: dict[object, Clip] = {}
    videos = dict(dataset.videos)
    for clip in dataset.clips:
        video = dataset.videos[clip.video]
        # Across splits they stay apart, for the split stage to refuse.
        first = merged.setdefault(key := (video.file or video.id, video.group, clip.split), clip)
        if first is not clip:
            events = sorted({*first.events, *clip.events}, key=lambda event: (event.span, event.label))
            labels = sorted({*first.labels, *clip.labels})
            merged[key] = replace(first, labels=tuple(labels), events=tuple(events))
            del videos[clip.video]
    return replace(dataset, videos=videos, clips=tuple(merged.values()))


def hash_folder(folder: Path) -> dict[str, str]:
    """Hash every media file below a folder, by relative path."""
    if not (files := [file for group in list_media(folder).values() for file in group]):
        raise InputError(f"{folder} holds no videos")
    return {file: Source(folder / file).content() for file in files}


def check_videos(
    dataset: Dataset,
    folder: Path | None,
    task: str,
    without_sound: SoundRule = "skip",
    modalities: Sequence[str] = ("visual", "audio"),
) -> Dataset:
    """Measure located videos, list those that are unusable, and fit the spans to the measured durations."""
    from momentgraph.media.probing import remembered_probe

    shortfalls, is_seen, is_heard = [], "visual" in modalities, task == "events" and "audio" in modalities

    def measure(video: Video) -> Video:
        if folder is None:
            return (
                video
                if video.duration_seconds
                else replace(video, problem=video.problem or "has no duration in the annotations")
            )
        if video.file is None:
            return video
        try:
            media = remembered_probe(folder / (video.sound_file or video.file))
            if is_seen and not media.has_picture and not video.sound_file:
                raise MediaError("has no picture")
        except MediaError as error:
            return replace(video, problem=str(error))
        excerpt = None if video.id in video.file else EXCERPT.fullmatch(video.id)
        if excerpt and media.duration_seconds > int(excerpt["end"]) - int(excerpt["start"]) + DRIFT_SECONDS:
            return replace(video, problem=f"lasts {media.duration_seconds:.0f} s; cut it to {video.id}")
        drift = abs(media.duration_seconds - video.duration_seconds)
        if task == "grounding" and video.is_fixed_length and drift > DRIFT_SECONDS:
            shortfalls.append(
                f"{video.file} lasts {media.duration_seconds:.1f} s; it is cut or padded to the "
                f"{video.duration_seconds:.1f} s that the annotations state"
            )
        if media.missing_seconds:
            shortfalls.append(f"{video.file} lacks its last {media.missing_seconds:.1f} s; the rest is used")
        if is_heard and not media.has_sound:
            video = replace(video, is_mute=True, problem="has no sound" if without_sound == "skip" else None)
        # The same picture under another sound is the same video only where the sound is not heard.
        streams = [media.picture_sha256] * is_seen + [media.sound_sha256] * is_heard
        if streams[0]:
            video = replace(video, streams_sha256=digest(streams))
        return video if video.is_fixed_length else replace(video, duration_seconds=media.duration_seconds)

    videos = {video.id: measure(video) for video in track(dataset.videos.values(), "checking videos")}
    problems = [video.complaint for video in videos.values() if video.problem]
    measured = replace(dataset, videos=videos, problems=(*problems, *shortfalls, *dataset.problems))
    return check_spans(_report_silence(measured, without_sound), ROUNDING_SECONDS if folder else 0.0)


def _report_silence(dataset: Dataset, without_sound: SoundRule) -> Dataset:
    mute = [str(video.file) for video in dataset.videos.values() if video.is_mute and not video.problem]
    if not mute:
        return dataset
    if without_sound == "fail":
        raise InputError(bullet_list("`without_sound` is `fail`, and these videos have no sound:", mute))
    note = f"Videos without sound, which are heard as silence: {len(mute):,} of {len(dataset.videos):,}."
    problems = [f"{file} has no sound; it is heard as silence" for file in mute]
    return replace(dataset, problems=(*dataset.problems, *problems), notes=(*dataset.notes, note))
