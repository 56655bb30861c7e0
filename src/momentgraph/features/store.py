"""The feature store: for each role, an index and a few HDF5 shards. docs/formats.md specifies it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import h5py
import numpy as np
from numpy.typing import NDArray

from momentgraph.errors import InputError
from momentgraph.extractors.settings import Identity, Role
from momentgraph.features.stream import Stream
from momentgraph.files import atomic_folder, read_versioned, write_json

FORMAT_VERSION = 1
INDEX = "index.json"
SHARD_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Index:
    format_version: int
    role: Role
    identity: Identity
    vocabulary: tuple[str, ...] | None
    videos: dict[str, tuple[int, int, int]]  # shard, first row, row after the last
    failed: dict[str, str]  # why each absent video is absent


def _shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard-{number:04d}.h5"


def check_replaceable(folder: Path) -> None:
    """Writing replaces a folder, so it must hold nothing but an earlier store."""
    if folder.exists() and not (
        folder.is_dir() and all(file.name == INDEX or file.match("shard-*.h5") for file in folder.iterdir())
    ):
        raise InputError(f"{folder} holds something other than a feature store; choose another folder")


def write_store(
    folder: Path,
    role: Role,
    identity: Identity,
    streams: Iterable[tuple[str, Stream]],
    failed: Mapping[str, str],
    vocabulary: tuple[str, ...] | None = None,
) -> None:
    """The same streams in the same order give the same bytes."""
    check_replaceable(folder)
    videos: dict[str, tuple[int, int, int]] = {}
    with atomic_folder(folder) as scratch:
        for number, shard in enumerate(_shards(streams)):
            edges = np.cumsum([0, *(len(stream.times) for stream in shard.values())]).tolist()
            videos |= {video: (number, edges[i], edges[i + 1]) for i, video in enumerate(shard)}
            arrays = [stream.arrays() for stream in shard.values()]
            with h5py.File(_shard_path(scratch, number), "w") as file:
                for name in arrays[0]:
                    file.create_dataset(
                        name, data=np.concatenate([a[name] for a in arrays]), track_times=False
                    )
        index = Index(FORMAT_VERSION, role, identity, vocabulary, videos, dict(sorted(failed.items())))
        write_json(scratch / INDEX, index)


def _shards(streams: Iterable[tuple[str, Stream]]) -> Iterator[dict[str, Stream]]:
    shard, size = {}, 0
    for video, stream in streams:
        shard[video], size = stream, size + stream.values.nbytes
        if size >= SHARD_BYTES:
            yield shard
            shard, size = {}, 0
    if shard:
        yield shard


class StreamStore(Mapping[str, Stream]):
    """One role's streams by video id, read on demand."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = read_versioned(folder / INDEX, Index, FORMAT_VERSION, "feature store")
        self._shards: dict[int, dict[str, h5py.Dataset]] = {}

    def __getitem__(self, video: str) -> Stream:
        number, first, last = self.index.videos[video]
        if number not in self._shards:
            self._shards[number] = dict(h5py.File(_shard_path(self.folder, number), "r", locking=False))
        return Stream(**{name: rows[first:last] for name, rows in self._shards[number].items()})

    def __contains__(self, video: object) -> bool:
        return video in self.index.videos

    def __iter__(self) -> Iterator[str]:
        return iter(self.index.videos)

    def __len__(self) -> int:
        return len(self.index.videos)

    @property
    def width(self) -> int:
        return int(self[next(iter(self))].values.shape[1])


class Features(Mapping[str, dict[str, NDArray]]):
    """Every role in a folder, by video id."""

    def __init__(self, folder: Path) -> None:
        folders = [
            path for path in (folder, *(folder / role for role in get_args(Role))) if (path / INDEX).is_file()
        ]
        if not folders:
            raise InputError(
                f"{folder} is not a feature store: there is no {INDEX} in it or in a role's folder"
            )
        self.stores = {store.index.role: store for store in map(StreamStore, folders)}
        self._videos = sorted(set().union(*self.stores.values()))

    def __getitem__(self, video: str) -> dict[str, NDArray]:
        arrays: dict[str, NDArray] = {}
        for role, store in self.stores.items():
            if video not in store:
                continue
            stream = store[video]
            if not np.array_equal(arrays.setdefault("times", stream.times), stream.times):
                arrays[f"{role}_times"] = stream.times
            if stream.labels is None:
                arrays[role] = stream.values
            else:
                arrays[role] = np.array(store.index.vocabulary)[stream.labels]
                arrays[f"{role}_scores"] = stream.values
        if not arrays:
            raise KeyError(video)
        return arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._videos)

    def __len__(self) -> int:
        return len(self._videos)
