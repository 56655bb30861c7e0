"""Reading the archives in which features and detections are published."""

import math
import zipfile
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from momentgraph.media.matching import NameIndex
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, MediaError
from momentgraph.utils.hdf5 import check_dataset, list_links, open_hdf5

USUAL_KEYS = ("features", "c3d_features")


class Archive:
    """A folder of `<video>.npy` or `.npz` files, or one HDF5 file with an array or a group for each video."""

    def __init__(self, path: Path, key: str | None, videos: Collection[str] = ()) -> None:
        self.path, self.key, self.videos = path, key, videos  # all that will be asked for
        self.entries: Any
        if path.is_dir():
            files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in (".npy", ".npz"))
            self.entries = {}
            for file in files:  # an id is the whole path, since `new/` and `org/` hold one video twice
                video = file.relative_to(path).with_suffix("").as_posix()
                if self.entries.setdefault(video, file) != file:
                    raise InputError(f"{path} holds both {video}.npy and {video}.npz; keep one kind")
        elif path.is_file() and h5py.is_hdf5(path):
            self.entries = open_hdf5(path)
        else:
            raise InputError(f"{path} is neither a folder of .npy or .npz files nor an HDF5 file")

    def rows(self, video: str) -> NDArray[np.float32]:
        """Read (T, width) values. A damaged array fails its video; one over a limit stops the import."""
        try:
            if (name := self.name_of(video)) is None:
                raise MediaError(f"is not in {self.path.name}")
            with np.errstate(over="ignore"):  # what overflows is refused below
                rows = self._read(name).astype(np.float32, casting="same_kind", copy=False)
        except InputError:
            raise
        except Exception:  # NumPy's header parser, zip and HDF5 each raise their own
            raise MediaError(f"is damaged in {self.path.name}, or is no array of numbers") from None
        rows = np.atleast_2d(rows.squeeze()) if rows.ndim != 2 else rows
        if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
            raise MediaError(f"has {rows.shape} values in {self.path.name}, not finite (rows, width)")
        return rows

    def name_of(self, video: str) -> str | None:
        """Find a video's name in the archive, as its file is found among videos: `Abuse/x.mp4` is `x`."""
        exact = (video, f"v_{video}", video.removeprefix("v_"))
        if name := next((name for name in exact if name in self.entries), None):
            return name
        name = self._index.only(video, self.path.name)
        return name and self._names[name]

    def examples(self) -> str:
        return ", ".join(islice(self.entries, 3)) or "nothing"

    @cached_property
    def _names(self) -> dict[str, str]:
        """List the entries by what may be a video's name. UnAV-100 ends each with its array's, as `_rgb`."""
        names = list(self.entries) if self.path.is_dir() else list_links(self.entries)
        return {name.removesuffix(f"_{self.key}"): name for name in names}

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self._names, self.path.absolute().name, self.videos)

    def _read(self, name: str) -> NDArray:
        if not isinstance(entry := self.entries[name], Path):
            dataset = entry[self._key(entry)] if isinstance(entry, h5py.Group) else entry
            if not isinstance(dataset, h5py.Dataset):
                raise ValueError
            check_dataset(dataset, f"{self.path}: {name}")
            return np.asarray(dataset)
        limits.check_file(entry, limits.ARRAY)
        stored = entry.stat().st_size
        with entry.open("rb") as file:
            if file.peek(2)[:2] != b"PK":
                return _read_array(file, stored, entry)
            with zipfile.ZipFile(file) as arrays:
                limits.check_members(arrays, stored, limits.ARRAY, entry)
                members = {member.removesuffix(".npy"): member for member in arrays.namelist()}
                with arrays.open(members[self._key(members)]) as member:
                    return _read_array(member, stored, entry)

    def _key(self, present: Collection[str]) -> str:
        keys = [self.key] if self.key else list(present) if len(present) == 1 else USUAL_KEYS
        if (key := next((key for key in keys if key in present), None)) is None:
            raise InputError(f"{self.path} holds the arrays {', '.join(present)}; set `key` to one of them")
        return key


def _read_array(file: IO[bytes], stored_bytes: int, path: Path) -> NDArray:
    """Read an npy file, after checking the size that its header declares."""
    is_first_version = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
    limits.check_unpacked(math.prod(shape) * dtype.itemsize, stored_bytes, limits.ARRAY, path)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
