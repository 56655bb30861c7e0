"""Atomic writes, JSON, and the cache folder's checked entries."""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from platformdirs import user_cache_path
from pydantic import TypeAdapter
from pydantic_core import to_json

from momentgraph.utils.errors import InputError

Record = TypeVar("Record")
PARTIAL = ".partial"  # ends the name of whatever is still being written


def cache_folder() -> Path:
    """The cache folder. It lies outside the workspace, so experiments share it."""
    return _cache_folder(os.environ.get("MOMENTGRAPH_CACHE"))


@lru_cache(maxsize=1)
def _cache_folder(setting: str | None) -> Path:
    return Path(setting or user_cache_path("momentgraph")).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that replaces the folder at `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.", suffix=PARTIAL) as parent:
        scratch = Path(parent, "new")
        scratch.mkdir()
        yield scratch
        if path.exists():
            path.rename(Path(parent, "old"))
        scratch.rename(path)


def remove(path: Path) -> None:
    """Remove a file or a folder, which another process may be removing too."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())


def write_json(path: Path, value: object) -> None:
    """Write plain values, dataclasses or settings."""
    write_text(path, to_json(value, indent=1).decode() + "\n")


def read_json(path: Path, kind: type[Record]) -> Record:
    """Read what `write_json` wrote, back into its type."""
    return TypeAdapter(kind).validate_json(path.read_bytes())


def read_versioned(path: Path, kind: type[Record], newest: int, format_name: str) -> Record:
    """Read the description of a stored format, refusing one that a later release wrote."""
    try:
        if (version := json.loads(path.read_bytes())["format_version"]) > newest:
            raise InputError(
                f"{path.parent} is a {format_name} of version {version}, and this release reads up to "
                f"version {newest}; upgrade momentgraph"
            )
        return read_json(path, kind)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path.parent} is not a {format_name}: {path.name} is missing or damaged") from None


def _checksum(name: str, payload: bytes | memoryview) -> bytes:
    """CRC-32 of a payload and of the name that it is kept under."""
    return b"%08x" % zlib.crc32(payload, zlib.crc32(name.encode()))


def seal(name: str, payload: bytes) -> bytes:
    return payload + _checksum(name, payload)


def unseal(name: str, sealed: bytes) -> bytes | None:
    """The payload that `seal` was given, or None if it is cut short, changed, or another name's."""
    return payload if _checksum(name, payload := sealed[:-8]) == sealed[-8:] else None


@contextmanager
def writing_cache() -> Iterator[None]:
    """Go on after a failed write. The cache only saves time, so it may be read-only or full."""
    try:
        yield
    except OSError:
        _note_unwritable(cache_folder())


@cache
def _note_unwritable(folder: Path) -> None:
    from momentgraph.utils.progress import console  # here, as `score` would wait for rich

    console.print(f"The cache folder {folder} cannot be written to, so this run's work is not kept there.")


def write_entry(path: Path, payload: bytes | memoryview) -> None:
    """Keep bytes in the cache with a checksum, if the cache can be written to."""
    with writing_cache(), atomic(path) as scratch, scratch.open("wb") as file:
        file.writelines([payload, _checksum(path.name, payload)])


def read_entry(path: Path) -> bytes | None:
    """What `write_entry` wrote, or None if it is absent or damaged."""
    try:
        return unseal(path.name, path.read_bytes())
    except OSError:
        return None


def cached_json(path: Path, compute: Callable[[], Record]) -> Record:
    """A plain value, computed again whenever its entry is absent or damaged."""
    if (payload := read_entry(path)) is None:
        write_entry(path, payload := json.dumps(compute()).encode())
    value: Record = json.loads(payload)
    return value
