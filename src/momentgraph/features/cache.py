"""The cache of encoded videos and texts, and listing and pruning the cache folder."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from momentgraph.utils.files import PARTIAL, cache_folder, read_entry, write_entry

ABOUT = "about"  # names the encoder for `momentgraph cache`; its date is that of the last use


class Cache:
    """Named arrays by content hash, for one encoder."""

    def __init__(self, encoder_key: str, about: str) -> None:
        self.folder = cache_folder() / "features" / encoder_key[:32]
        with suppress(OSError):  # a cache on a full disk can still be read
            write_entry(self.folder / ABOUT, about.encode())

    def get(self, content: str) -> dict[str, NDArray] | None:
        """None if the entry is absent or damaged."""
        payload = read_entry(self.folder / f"{content[:2]}/{content}")
        return None if payload is None else dict(sorted(load(payload).items()))

    def put(self, content: str, arrays: Mapping[str, NDArray]) -> None:
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_entry(self.folder / f"{content[:2]}/{content}", save(packed))


DAY_SECONDS = 86_400
# The folder may be one that holds other things too, so only names that we give are touched.
OWN_NAME = re.compile(r"[0-9a-f]{32,64}(\.\w+)?")
LOOSE_ENTRIES = {"training": "training states", "hashes": "file hashes", "precision": "precision checks"}
DOWNLOADS = ("weights", "downloads", "spacy", "allennlp", "detectron2")


@dataclass(frozen=True)
class Part:
    """What is listed on one line, and removed as one."""

    holds: str
    paths: list[Path]
    files: int
    bytes: int
    idle_days: float


def removable_parts() -> list[Part]:
    """Everything that costs only time to make again."""
    parts = [
        _measure((read_entry(folder / ABOUT) or b"unknown").decode(), [folder]) for folder in _own("features")
    ]
    parts += [_measure(LOOSE_ENTRIES["training"], [path]) for path in _own("training")]
    parts += [_measure(LOOSE_ENTRIES[name], _own(name)) for name in ("hashes", "precision")]
    return sorted((part for part in parts if part.files), key=lambda part: (part.holds, part.idle_days))


def downloads() -> list[Part]:
    parts = (_measure(name, [cache_folder() / name]) for name in DOWNLOADS)
    return [part for part in parts if part.files]


def leftovers() -> Part:
    """What killed runs were writing. A day's grace spares what live runs are writing."""
    folders = (cache_folder() / name for name in ("features", *LOOSE_ENTRIES))
    found = (_measure("", [path]) for folder in folders for path in folder.rglob(f".*{PARTIAL}"))
    return _measure("leftovers of killed runs", [part.paths[0] for part in found if part.idle_days >= 1])


def _own(name: str) -> list[Path]:
    return sorted(path for path in (cache_folder() / name).glob("*") if OWN_NAME.fullmatch(path.name))


def _measure(holds: str, paths: list[Path]) -> Part:
    files, size, latest = 0, 0, 0.0
    for file in _files(paths):
        with suppress(FileNotFoundError):  # another run has just renamed it
            status = file.lstat()
            files, size, latest = files + 1, size + status.st_size, max(latest, status.st_mtime)
    return Part(holds, paths, files, size, max(time.time() - latest, 0) / DAY_SECONDS)


def _files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        yield from (file for file in path.rglob("*") if not file.is_dir()) if path.is_dir() else [path]
