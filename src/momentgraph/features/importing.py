"""From a published archive to a feature store: giving each row its time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.sheet import read_rows
from momentgraph.datasets.text_files import read_text
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.imported import Archive
from momentgraph.extractors.settings import LABEL_ROLES, Role
from momentgraph.features.store import write_store
from momentgraph.features.stream import Stream, best_labels
from momentgraph.media.names import video_id
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, MediaError, bullet_list
from momentgraph.utils.intervals import time_grid
from momentgraph.utils.progress import console, track

StreamReader = Callable[[str, float], Stream]  # from a video's id and duration

DETECTION_COLUMNS: dict[str, set[str]] = {name: set() for name in ("video", "start", "end", "label", "score")}
# Extractors drop the windows at either end, so streams of one video differ by a few rows.
SLACK_ROWS, SLACK_FRACTION = 3, 0.1


def import_features(
    settings: ImportedSettings, role: Role, durations: Mapping[str, float], folder: Path
) -> None:
    read, vocabulary = open_archive(settings, role)
    failed: dict[str, str] = {}

    def streams() -> Iterator[tuple[str, Stream]]:
        width = None
        for video in track(sorted(durations), f"importing {role}"):
            try:
                stream = read(video, durations[video])
            except MediaError as error:
                failed[video] = str(error)
                continue
            if (width := width or stream.values.shape[1]) != stream.values.shape[1]:
                raise InputError(
                    f"{video} is {stream.values.shape[1]} wide in {settings.path}; others are {width}"
                )
            yield video, stream
        reasons = [f"{video} {reason}" for video, reason in failed.items()]
        if width is None:
            raise InputError(bullet_list(f"No video could be imported from {settings.path}:", reasons, 5))
        if failed:
            console.print(bullet_list(f"Not imported, all listed in {folder}/index.json:", reasons, 10))

    write_store(folder, role, settings.identity(role), streams(), failed, vocabulary)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def open_archive(settings: ImportedSettings, role: Role) -> tuple[StreamReader, tuple[str, ...] | None]:
    """A reader of one video's stream, and for detections their vocabulary."""
    if role in LABEL_ROLES and is_table(settings.paths[0]):
        return _open_detections(settings)
    if role in LABEL_ROLES and not settings.labels:
        return _open_similarities(settings, role)
    archives = [Archive(path, settings.key) for path in settings.paths]
    names = read_text(settings.labels).splitlines() if settings.labels else []
    vocabulary = tuple(name.strip() for name in names if name.strip()) if role in LABEL_ROLES else None

    def read(video: str, duration: float) -> Stream:
        rows = _join_columns([archive.rows(video) for archive in archives])
        stream = place_rows(rows, duration, settings.step_seconds)
        if vocabulary:
            if stream.values.shape[1] != len(vocabulary) or stream.values.min() < 0:
                raise InputError(
                    f"{video} needs a probability for each of the {len(vocabulary)} `labels`, in every row"
                )
            return best_labels(stream.times, stream.values)
        lengths = np.linalg.norm(stream.values, axis=1, keepdims=True).clip(min=1e-12)
        return Stream(stream.times, stream.values / lengths) if settings.text else stream

    return read, vocabulary


def _open_similarities(settings: ImportedSettings, role: Role) -> tuple[StreamReader, tuple[str, ...]]:
    """Label each row of vectors with the names that are most similar to it."""
    if not settings.text_encoder:
        raise InputError(
            f"imported {role} need `labels`, a file that names the columns of {settings.path}, "
            "or `text`, the encoder of their space"
        )
    from momentgraph.features.text import similarity_labeller  # loads PyTorch

    (read_vectors, _), labeller = open_archive(settings, "visual"), similarity_labeller(settings, role)

    def read(video: str, duration: float) -> Stream:
        stream = read_vectors(video, duration)
        return best_labels(stream.times, labeller.score(stream.values))

    return read, labeller.vocabulary


def _differ(first: float, second: float) -> bool:
    return abs(first - second) > max(SLACK_ROWS, SLACK_FRACTION * max(first, second))


def _join_columns(parts: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    lengths = [len(part) for part in parts]
    if _differ(min(lengths), max(lengths)):
        raise MediaError(f"has {lengths} rows in archives that should share one step")
    return np.concatenate([part[: min(lengths)] for part in parts], axis=1)


def place_rows(rows: NDArray[np.float32], duration: float, step: float | None = None) -> Stream:
    """Give rows their times. Without a step, row i of T covers [i / T, (i + 1) / T] of the video."""
    if step and _differ(len(rows), duration / step):
        raise MediaError(
            f"has {len(rows)} rows, which at step_seconds {step:g} do not make its {duration:g} s"
        )
    times = time_grid(duration, step or duration / len(rows))[: len(rows)]
    times[-1, 1] = duration
    return Stream(times, rows[: len(times)])


def _open_detections(settings: ImportedSettings) -> tuple[StreamReader, tuple[str, ...]]:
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

    def read(video: str, duration: float) -> Stream:
        if video not in found:
            raise MediaError(f"is not in {settings.paths[0].name}")
        step = settings.step_seconds or 1.0
        limits.CELLS.check(duration / step * len(vocabulary), f"{video}'s table of steps by labels")
        times = time_grid(duration, step)
        starts, ends = times.T.copy()
        scores = np.zeros((len(times), len(vocabulary)), np.float32)
        for (start, end), label, score in found[video]:
            # A detection in one frame has no length.
            met = slice(ends.searchsorted(start, "right"), starts.searchsorted(max(end, start + 1e-6)))
            scores[met, columns[label]] = np.maximum(scores[met, columns[label]], score)
        return best_labels(times, scores)

    return read, vocabulary
