"""The cache of encoded videos and texts, and listing and pruning the cache folder."""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.filesize import decimal
from safetensors.numpy import load, save

from momentgraph.utils.files import PARTIAL, cache_folder, read_entry, write_entry

ABOUT = "about"  # names the encoder for `momentgraph cache`; its date is that of the last use
DAY_SECONDS = 86_400
MAPPED_BYTES = 1 << 20  # a smaller entry is read and checked in about the time that mapping it takes
# The folder may be one that holds other things too, so only names that we give are touched.
OWN_NAME = re.compile(r"[0-9a-f]{32,64}(\.\w+)?")
LOOSE_ENTRIES = {"training": "training states", "hashes": "file hashes", "precision": "precision checks"}
DOWNLOADS = ("weights", "downloads", "spacy", "allennlp", "detectron2")


class Cache:
    """Named arrays by content hash, for one encoder."""

    def __init__(self, encoder_key: str, about: str) -> None:
        self.folder = cache_folder() / "features" / encoder_key[:32]
        write_entry(self.folder / ABOUT, about.encode())

    def __contains__(self, content: str) -> bool:
        return os.access(self._path(content), os.R_OK)

    def get(self, content: str) -> dict[str, NDArray] | None:
        """An entry's arrays, or None if it is absent or damaged."""
        payload = read_entry(self._path(content))
        return None if payload is None else dict(sorted(load(payload).items()))

    def mapped(self, content: str) -> dict[str, NDArray] | None:
        """As `get` for arrays of floats, but a large entry is mapped, and checked for its length alone."""
        try:
            if (path := self._path(content)).stat().st_size < MAPPED_BYTES:
                return self.get(content)
            file = np.asarray(np.memmap(path, mode="r"))
            start = 8 + int.from_bytes(file[:8].tobytes(), "little")
            return {
                name: file[start:][slice(*own["data_offsets"])]
                .view(f"<f{int(own['dtype'][1:]) // 8}")
                .reshape(own["shape"])
                for name, own in json.loads(file[8:start].tobytes()).items()
            }
        except (OSError, ValueError, KeyError):
            return None

    def put(self, content: str, arrays: Mapping[str, NDArray]) -> None:
        write_entry(self._path(content), save({name: np.ascontiguousarray(a) for name, a in arrays.items()}))

    def _path(self, content: str) -> Path:
        return self.folder.joinpath(content[:2], content)


@dataclass(frozen=True)
class Part:
    """Files of the cache folder that are listed on one line, and removed together."""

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


def listing(heading: str, parts: list[Part], *, is_dated: bool = True) -> str:
    lines = [f"{heading}: {decimal(sum(part.bytes for part in parts))}"]
    for part in parts:
        idle = f"   idle for {part.idle_days:.0f} days" if is_dated else ""
        lines.append(f"  {part.holds:<28}{part.files:>9,} files {decimal(part.bytes):>10}{idle}")
    return "\n".join(lines)


def _own(name: str) -> list[Path]:
    return sorted(path for path in (cache_folder() / name).glob("*") if OWN_NAME.fullmatch(path.name))


def _measure(holds: str, paths: list[Path]) -> Part:
    files, size, latest = 0, 0, 0.0
    for file in (file for path in paths for file in (path, *path.rglob("*")) if not file.is_dir()):
        with suppress(FileNotFoundError):  # another run has just renamed it
            status = file.lstat()
            files, size, latest = files + 1, size + status.st_size, max(latest, status.st_mtime)
    return Part(holds, paths, files, size, max(time.time() - latest, 0) / DAY_SECONDS)
