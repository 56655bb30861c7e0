"""The feature store: for each stream, an index and a few HDF5 shards. docs/formats.md specifies it."""

import glob
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, chain
from pathlib import Path
from typing import get_args

import h5py
import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.settings import Identity, Role
from momentgraph.features.stream import Stream
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import PARTIAL, atomic_folder, read_versioned, remove, write_json
from momentgraph.utils.hdf5 import check_dataset, open_hdf5

FORMAT_VERSION = 1
INDEX = "index.json"
SHARD_BYTES = 64 * 2**20
BLOCK_BYTES = 2**21  # appended at once
CHUNK_BYTES = 2**16  # HDF5's unit of growth


@dataclass(frozen=True)
class Origin:
    """What a store was made from, as far as it is known."""

    contents: Mapping[str, str] = field(default_factory=dict)  # each video's checksum
    plugin_code: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Index:
    format_version: int
    role: Role
    identity: Identity
    vocabulary: tuple[str, ...] | None
    videos: dict[str, tuple[int, int, int]]  # shard, first row, row after the last
    failed: dict[str, str]  # why each absent video is absent
    origin: Origin = Origin()


def _shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard-{number:04d}.h5"


def has_shards(folder: Path) -> bool:
    return _shard_path(folder, 0).is_file()


def write_store(
    folder: Path,
    role: Role,
    identity: Identity,
    streams: Iterable[tuple[str, Stream]],
    failed: Mapping[str, str],
    vocabulary: tuple[str, ...] | None = None,
    origin: Origin = Index.origin,
) -> None:
    """Replace `folder` by a store. The same streams in the same order give the same bytes."""
    for leftover in folder.parent.glob(f".{glob.escape(folder.name)}.*{PARTIAL}"):  # of a killed run
        remove(leftover)
    videos: dict[str, tuple[int, int, int]] = {}
    with atomic_folder(folder) as scratch:
        for number, shard in enumerate(_groups(streams, SHARD_BYTES)):
            # Built in memory, since HDF5 crashes the process when a disk fills up under it.
            with h5py.File(image := io.BytesIO(), "w") as file:
                for block in map(dict, _groups(shard, BLOCK_BYTES)):
                    edges = _append(file, list(block.values()))
                    videos |= {video: (number, edges[i], edges[i + 1]) for i, video in enumerate(block)}
            _shard_path(scratch, number).write_bytes(image.getbuffer())
        origin = Origin({v: origin.contents[v] for v in videos if v in origin.contents}, origin.plugin_code)
        failed = dict(sorted(failed.items()))
        write_json(scratch / INDEX, Index(FORMAT_VERSION, role, identity, vocabulary, videos, failed, origin))


def _groups(streams: Iterable[tuple[str, Stream]], limit: int) -> Iterator[Iterator[tuple[str, Stream]]]:
    """Split streams into runs that end on reaching `limit` bytes. Each must be read before the next."""
    rest = iter(streams)

    def group(first: tuple[str, Stream]) -> Iterator[tuple[str, Stream]]:
        size = 0
        for video, stream in chain([first], rest):
            yield video, stream
            if (size := size + stream.values.nbytes) >= limit:
                return

    return map(group, rest)


def _append(file: h5py.File, streams: list[Stream]) -> list[int]:
    """Append streams to a shard, and return each one's first row and the row after the last."""
    first = len(file.get("times", ()))
    for name in streams[0].arrays():
        rows = np.concatenate([getattr(stream, name) for stream in streams])
        if name not in file:
            width, chunk = rows.shape[1], max(1, CHUNK_BYTES // rows[0].nbytes)
            shape = {"shape": (0, width), "maxshape": (None, width), "chunks": (chunk, width)}
            file.create_dataset(name, dtype=rows.dtype, track_times=False, **shape)
        file[name].resize(first + len(rows), axis=0)
        file[name][first:] = rows
    return list(accumulate((len(stream.times) for stream in streams), initial=first))


def _open_shard(path: Path) -> dict[str, h5py.Dataset | NDArray]:
    datasets = dict(open_hdf5(path))
    is_data = all(isinstance(rows, h5py.Dataset) for rows in datasets.values())
    if not is_data or datasets.keys() - {"labels"} != {"times", "values"}:
        raise InputError(f"{path} is no shard of a feature store")
    for name, rows in datasets.items():
        check_dataset(rows, f"{path}: {name}")
    return datasets | {"times": datasets["times"][()]}  # they are few, and each read has a fixed cost


class StreamStore(Mapping[str, Stream]):
    """One store's streams by video id, read on demand."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = read_versioned(folder / INDEX, Index, FORMAT_VERSION, "feature store")
        self._shards: dict[int, dict[str, h5py.Dataset | NDArray]] = {}

    def __getitem__(self, video: str) -> Stream:
        number, first, last = self.index.videos[video]
        if number not in self._shards:
            self._shards[number] = _open_shard(_shard_path(self.folder, number))
        arrays = {name: rows[first:last] for name, rows in self._shards[number].items()}
        if any(len(rows) != last - first for rows in arrays.values()):
            raise InputError(f"{self.folder / INDEX} names rows that its shard {number} does not have")
        return Stream(**arrays | {"times": arrays["times"].copy()})

    def __contains__(self, video: object) -> bool:
        return video in self.index.videos

    def __iter__(self) -> Iterator[str]:
        return iter(self.index.videos)

    def __len__(self) -> int:
        return len(self.index.videos)

    @property
    def width(self) -> int:
        return int(self[next(iter(self))].values.shape[1])

    def files(self) -> set[Path]:
        shards = {number for number, _, _ in self.index.videos.values()}
        return {self.folder / INDEX, *(_shard_path(self.folder, number) for number in shards)}


def stores_below(parent: Path) -> dict[str, StreamStore]:
    """The stores in a folder, by their folders' names. Another program's index.json makes none."""
    folders = sorted(index.parent for index in parent.glob(f"[!.]*/{INDEX}"))
    return {f.name: StreamStore(f) for f in folders if f.name in get_args(Role) or has_shards(f)}


class Features(Mapping[str, dict[str, NDArray]]):
    """The arrays of every store in a folder, by video id. A store that is opened alone goes by its role."""

    def __init__(self, folder: Path) -> None:
        self.stores = stores_below(folder)
        if (folder / INDEX).is_file() and (has_shards(folder) or not self.stores):
            store = StreamStore(folder)
            self.stores.setdefault(store.index.role, store)
        if not self.stores:
            raise InputError(f"{folder} is not a feature store: there is no {INDEX} in it or in its folders")
        self._videos = sorted(set().union(*self.stores.values()))

    def __getitem__(self, video: str) -> dict[str, NDArray]:
        arrays: dict[str, NDArray] = {}
        for name, store in self.stores.items():
            if video not in store:
                continue
            stream = store[video]
            if not np.array_equal(arrays.setdefault("times", stream.times), stream.times):
                arrays[f"{name}_times"] = stream.times
            if stream.labels is None:
                arrays[name] = stream.values
            else:
                arrays[name] = np.array(store.index.vocabulary)[stream.labels]
                arrays[f"{name}_scores"] = stream.values
        if not arrays:
            raise KeyError(video)
        return arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._videos)

    def __len__(self) -> int:
        return len(self._videos)
