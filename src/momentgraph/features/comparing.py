"""One video's features from two sources, row by row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from momentgraph.extractors.imported import Archive
from momentgraph.features.importing import place_rows
from momentgraph.features.store import INDEX, Features, StreamStore
from momentgraph.features.stream import Stream
from momentgraph.utils.errors import InputError, MediaError


@dataclass(frozen=True)
class Comparison:
    video: str
    rows: int
    other_rows: int
    times: list[list[float]]  # of our rows
    matches: list[int]  # for each of those, the other row that holds its middle
    cosines: list[float]


def compare_features(
    ours: Path, other: Path, role: str, videos: Sequence[str] = (), key: str | None = None
) -> Iterator[Comparison]:
    """Compare a store with another, or with a published archive, whose rows are timed as an import's are."""
    store = _store(ours, role)
    is_store = (other / INDEX).exists() or (other / role / INDEX).exists()
    source = _store(other, role) if is_store else Archive(other, key)
    shared = [v for v in store if (source.name_of(v) if isinstance(source, Archive) else v in source)]
    if not shared:
        raise InputError(f"{ours} and {other} have no video in common")
    if absent := set(videos).difference(shared):
        raise InputError(f"{min(absent)} is not in both {ours} and {other}")
    for video in videos or shared:
        own = store[video]
        try:
            duration = float(own.times[-1, 1])
            theirs = (
                source[video] if isinstance(source, StreamStore) else place_rows(source.rows(video), duration)
            )
        except MediaError as error:
            raise InputError(f"{video} {error}") from None
        yield _compare(video, own, theirs)


def _store(folder: Path, role: str) -> StreamStore:
    if role not in (stores := Features(folder).stores):
        raise InputError(f"{folder} holds no {role} features, only {', '.join(stores)}")
    if stores[role].index.vocabulary:
        raise InputError(f"{folder}'s {role} are labels, not vectors")
    return stores[role]


def _compare(video: str, own: Stream, theirs: Stream) -> Comparison:
    if (width := own.values.shape[1]) != (other_width := theirs.values.shape[1]):
        raise InputError(f"{video}'s rows are {width} and {other_width} wide, so two networks made them")
    matches = theirs.times[:, 0].searchsorted(own.times.mean(axis=1), "right") - 1
    first, second = own.values.astype(np.float64), theirs.values[matches].astype(np.float64)
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    cosines = (first * second).sum(axis=1) / np.where(lengths > 0, lengths, 1)
    return Comparison(
        video, len(own.times), len(theirs.times), own.times.tolist(), matches.tolist(), cosines.tolist()
    )
