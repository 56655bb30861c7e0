"""Reading the archives in which features and detections are published."""

import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from momentgraph.errors import InputError, MediaError

USUAL_KEYS = ("features", "c3d_features")


class Archive:
    """A folder of `<video>.npy` or `.npz` files, or one HDF5 file with an array or a group for each video."""

    def __init__(self, path: Path, key: str | None) -> None:
        self.path, self.key = path, key
        self.entries: Mapping[str, Any]
        if path.is_dir():
            files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in (".npy", ".npz"))
            self.entries = _by_id(path, files)
        elif h5py.is_hdf5(path):
            self.entries = h5py.File(path, "r", locking=False)
        else:
            raise InputError(f"{path} is neither a folder of .npy or .npz files nor an HDF5 file")

    def rows(self, video: str) -> NDArray[np.float32]:
        """(T, width). ActivityNet's ids are found with or without their `v_`."""
        names = (video, f"v_{video}", video.removeprefix("v_"))
        if (name := next((name for name in names if name in self.entries), None)) is None:
            raise MediaError(f"is not in {self.path.name}")
        try:
            entry = self.entries[name]
            rows = np.asarray(self._array(np.load(entry) if isinstance(entry, Path) else entry), np.float32)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise MediaError(f"is damaged in {self.path.name}, or is no array of numbers") from None
        rows = np.atleast_2d(rows.squeeze()) if rows.ndim != 2 else rows
        if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
            raise MediaError(f"has {rows.shape} values in {self.path.name}, not finite (rows, width)")
        return rows

    def _array(self, entry: Any) -> Any:
        if not isinstance(entry, Mapping):
            return entry
        keys = [self.key] if self.key else list(entry) if len(entry) == 1 else USUAL_KEYS
        if (key := next((key for key in keys if key in entry), None)) is None:
            raise InputError(f"{self.path} holds the arrays {', '.join(entry)}; set `key` to one of them")
        return entry[key]


def _by_id(folder: Path, files: list[Path]) -> dict[str, Path]:
    """An id is the whole path, since `new/` and `org/` hold different features of one video."""
    entries = defaultdict(list)
    for file in files:
        entries[file.relative_to(folder).with_suffix("").as_posix()].append(file)
    if twice := [video for video, found in entries.items() if len(found) > 1]:
        raise InputError(f"{folder} holds both {twice[0]}.npy and {twice[0]}.npz; keep one kind")
    return {video: found[0] for video, found in entries.items()}
