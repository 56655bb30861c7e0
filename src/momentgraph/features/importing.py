"""From a published archive to a feature store: giving each row its time."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset
from momentgraph.datasets.sheet import read_rows
from momentgraph.datasets.text_files import read_text
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.imported import Archive
from momentgraph.extractors.settings import LABEL_ROLES, Role
from momentgraph.features.store import write_store
from momentgraph.features.stream import Stream, best_labels
from momentgraph.media.matching import NameIndex
from momentgraph.media.names import video_id
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, MediaError, bullet_list
from momentgraph.utils.intervals import time_grid
from momentgraph.utils.progress import console, track

Rows = NDArray[np.float32]  # (T, width)
StreamReader = Callable[[str, float], Stream]  # from a video's id and duration

DETECTION_COLUMNS: dict[str, set[str]] = {name: set() for name in ("video", "start", "end", "label", "score")}
# Extractors drop the windows at either end, so streams of one video differ by a few rows.
SLACK_ROWS, SLACK_FRACTION = 3, 0.1


def import_features(
    settings: ImportedSettings, role: Role, durations: Mapping[str, float], folder: Path
) -> None:
    read, vocabulary = open_archive(settings, role, durations)
    failed: dict[str, str] = {}
    streams = _read_all(read, settings, track(sorted(durations.items()), f"importing {role}"), failed)
    write_store(folder, role, settings.identity(role), streams, failed, vocabulary)
    if reasons := [f"{video} {reason}" for video, reason in failed.items()]:
        console.print(bullet_list(f"Not imported, all listed in {folder}/index.json:", reasons, 10))


def import_failures(settings: ImportedSettings, durations: Mapping[str, float]) -> dict[str, str]:
    """Read the features as `import_features` does, but keep only why a video could not be read."""
    read, _ = open_archive(settings, "visual", durations)
    failed: dict[str, str] = {}
    deque(_read_all(read, settings, track(sorted(durations.items()), "checking features"), failed), maxlen=0)
    return failed


def _read_all(
    read: StreamReader,
    settings: ImportedSettings,
    durations: Iterable[tuple[str, float]],
    failed: dict[str, str],
) -> Iterator[tuple[str, Stream]]:
    width = None
    for video, duration in durations:
        try:
            stream = read(video, duration)
        except MediaError as error:
            failed[video] = str(error)
            continue
        if (width := width or stream.values.shape[1]) != stream.values.shape[1]:
            raise InputError(
                f"{video} is {stream.values.shape[1]} wide in {settings.path}; others are {width}"
            )
        yield video, stream
    if width is None:
        raise _nothing_imported(settings, failed)


def _nothing_imported(settings: ImportedSettings, failed: Mapping[str, str]) -> InputError:
    """Show ids of both sides, since it is mostly their spelling that differs."""
    paths = ", ".join(map(str, settings.paths))
    reasons = [f"{video} {reason}" for video, reason in failed.items()]
    archives = [Archive(path, settings.key) for path in settings.paths if not is_table(path)]
    held = [f"The first ids in {archive.path.name}: {archive.examples()}" for archive in archives]
    return InputError(
        "\n".join([bullet_list(f"No video could be imported from {paths}:", reasons, 5), *held])
    )


def with_archive_durations(dataset: Dataset, settings: ImportedSettings) -> Dataset:
    """Give each video that the annotations leave without a duration that of its rows, at their step."""
    lacking = [video for video in dataset.videos.values() if not video.duration_seconds]
    if len(lacking) == len(dataset.videos) and not settings.step_seconds:
        raise InputError(
            f"Nothing tells when the rows of {settings.paths[0]} lie. Give the videos, a `video duration` "
            "column, or the seconds between two rows: `--step`, or `step_seconds` in params.yaml."
        )
    if not (lacking and settings.step_seconds):
        return dataset
    archives = [Archive(path, settings.key, dataset.videos) for path in settings.paths]
    videos = dict(dataset.videos)
    for video in track(lacking, "measuring features"):
        try:
            rows = min(len(archive.rows(video.id)) for archive in archives)
            videos[video.id] = replace(video, duration_seconds=rows * settings.step_seconds)
        except MediaError as error:
            videos[video.id] = replace(video, problem=str(error))
    if all(video.problem for video in videos.values()):
        raise _nothing_imported(settings, {name: str(video.problem) for name, video in videos.items()})
    return replace(dataset, videos=videos)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def open_archive(
    settings: ImportedSettings, role: Role, videos: Collection[str] = ()
) -> tuple[StreamReader, tuple[str, ...] | None]:
    """Return a reader of one video's stream, and for detections their vocabulary."""
    if role in LABEL_ROLES and is_table(settings.paths[0]):
        return _open_detections(settings, videos)
    if role in LABEL_ROLES and not settings.labels:
        return _open_similarities(settings, role, videos)
    archives = [Archive(path, settings.key, videos) for path in settings.paths]
    owners: dict[str | None, str] = {}  # the video that each array was read for
    text_width = None if role in LABEL_ROLES else _text_width(settings)
    names = read_text(settings.labels).splitlines() if settings.labels else []
    vocabulary = tuple(name.strip() for name in names if name.strip()) if role in LABEL_ROLES else None

    def read(video: str, duration: float) -> Stream:
        parts = _aligned([archive.rows(video) for archive in archives])
        # Two spellings of one video could lie on both sides of a split.
        if (owner := owners.setdefault(name := archives[0].name_of(video), video)) != video:
            raise InputError(f"{owner} and {video} are both {name} in {archives[0].path}; use one spelling")
        if settings.text and not vocabulary:
            parts = _in_text_space(parts, text_width, settings)
        stream = place_rows(np.concatenate(parts, axis=1), duration, settings.step_seconds)
        if vocabulary:
            if stream.values.shape[1] != len(vocabulary) or stream.values.min() < 0:
                raise InputError(
                    f"{video} needs a probability for each of the {len(vocabulary)} `labels`, in every row"
                )
            return best_labels(stream.times, stream.values)
        return stream

    return read, vocabulary


def _text_width(settings: ImportedSettings) -> int | None:
    """Find the width of the text vectors, where it must tell which of several archives shares their space."""
    if len(settings.paths) == 1 or not settings.text_encoder:
        return None
    from momentgraph.features.text import embed_texts  # loads PyTorch

    return embed_texts(["a dog"], settings.text_encoder).shape[1]


def _in_text_space(parts: list[Rows], text_width: int | None, settings: ImportedSettings) -> list[Rows]:
    """Scale each part to length 1, and put first the one that is as wide as the text vectors.

    Those are padded with zeros, so that only this part counts in a product with them.
    """
    widths = [part.shape[1] for part in parts]
    if text_width in (None, sum(widths)):
        parts = [np.concatenate(parts, axis=1)]
    elif text_width in widths:
        shared = widths.index(text_width)
        parts = [parts[shared], *parts[:shared], *parts[shared + 1 :]]
    else:
        raise InputError(f"{settings.text}'s text is {text_width} wide, but the joined archives are {widths}")
    return [part / np.linalg.norm(part, axis=1, keepdims=True).clip(min=1e-12) for part in parts]


def _open_similarities(
    settings: ImportedSettings, role: Role, videos: Collection[str]
) -> tuple[StreamReader, tuple[str, ...]]:
    """Label each row of vectors with the names that are most similar to it."""
    if not settings.text_encoder:
        raise InputError(
            f"imported {role} need `labels`, a file that names the columns of {settings.path}, "
            "or `text`, the encoder of their space"
        )
    from momentgraph.features.text import similarity_labeller  # loads PyTorch

    read_vectors, _ = open_archive(settings, "visual", videos)
    labeller, text_width = similarity_labeller(settings, role), _text_width(settings)

    def read(video: str, duration: float) -> Stream:
        stream = read_vectors(video, duration)
        return best_labels(stream.times, labeller.score(stream.values[:, :text_width]))

    return read, labeller.vocabulary


def _differ(first: float, second: float) -> bool:
    return abs(first - second) > max(SLACK_ROWS, SLACK_FRACTION * max(first, second))


def _aligned(parts: list[Rows]) -> list[Rows]:
    lengths = [len(part) for part in parts]
    if _differ(min(lengths), max(lengths)):
        raise MediaError(f"has {lengths} rows in archives that should share one step")
    return [part[: min(lengths)] for part in parts]


def place_rows(rows: Rows, duration: float, step: float | None = None) -> Stream:
    """Give rows their times. Without a step, row i of T covers [i / T, (i + 1) / T] of the video."""
    if step and _differ(len(rows), duration / step):
        raise MediaError(
            f"has {len(rows)} rows, which at step_seconds {step:g} do not make its {duration:g} s"
        )
    times = time_grid(duration, step or duration / len(rows))[: len(rows)]
    times[-1, 1] = duration
    return Stream(times, rows[: len(times)])


def _open_detections(
    settings: ImportedSettings, videos: Collection[str]
) -> tuple[StreamReader, tuple[str, ...]]:
    """Read a table of video, start, end, label and score. A label's score in a step is its best there."""
    found = defaultdict(list)
    for row in chain(*(read_rows(path, DETECTION_COLUMNS, DETECTION_COLUMNS) for path in settings.paths)):
        try:
            if too_long := row.length_faults():
                raise ValueError(too_long[0])
            span = row.seconds("start"), row.seconds("end")
            score = float(row.cells["score"].replace(",", "."))
            if not (span[0] <= span[1] and 0 <= score <= 1 and row.cells["label"]):
                raise ValueError("a detection needs start <= end, a label, and a score from 0 to 1")
        except ValueError as error:
            raise InputError(f"{row.origin}: {error}") from None
        found[video_id(row.cells["video"])].append((span, row.cells["label"].lower(), score))
    vocabulary = tuple(sorted({label for detections in found.values() for _, label, _ in detections}))
    columns = {label: column for column, label in enumerate(vocabulary)}
    index = NameIndex(found, "", videos)

    def read(video: str, duration: float) -> Stream:
        if (name := index.only(video, settings.paths[0].name)) is None:
            raise MediaError(
                f"is not in {settings.paths[0].name}, which starts with {min(found, default='no row')}"
            )
        step = settings.step_seconds or 1.0
        limits.CELLS.check(duration / step * len(vocabulary), f"{video}'s table of steps by labels")
        times = time_grid(duration, step)
        starts, ends = times.T.copy()
        scores = np.zeros((len(times), len(vocabulary)), np.float32)
        for (start, end), label, score in found[name]:
            # A detection in one frame has no length.
            met = slice(ends.searchsorted(start, "right"), starts.searchsorted(max(end, start + 1e-6)))
            scores[met, columns[label]] = np.maximum(scores[met, columns[label]], score)
        return best_labels(times, scores)

    return read, vocabulary
