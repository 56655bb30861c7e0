"""Hashing, atomic writes and the cache folder."""

import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from platformdirs import user_cache_path
from pydantic import TypeAdapter
from pydantic_core import to_json, to_jsonable_python

from momentgraph.errors import InputError

Record = TypeVar("Record")
PARTIAL = ".partial"  # ends the name of whatever is still being written


def cache_folder() -> Path:
    """Work that outlives a stage's outputs. It lies outside the workspace, so experiments share it."""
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
    """A file or a folder, which another process may be removing too."""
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


def digest(value: object) -> str:
    """SHA-256 of anything that `write_json` takes, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(to_jsonable_python(value), sort_keys=True).encode()).hexdigest()


def seal(name: str, payload: bytes) -> bytes:
    """The payload and a checksum, which also covers the name that it is kept under."""
    return b"%s%08x" % (payload, zlib.crc32(payload, zlib.crc32(name.encode())))


def unseal(name: str, sealed: bytes) -> bytes | None:
    """None where it is cut short, changed, or another name's."""
    return payload if seal(name, payload := sealed[:-8]) == sealed else None


def write_entry(path: Path, payload: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(seal(path.name, payload))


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


def file_sha256(path: Path) -> str:
    """SHA-256 of a file's content, remembered until the file changes."""
    return remembered("sha256", path, lambda: _read_sha256(path))


def content_sha256(path: Path) -> str:
    """The same for a file. For a folder, a hash of the names and contents of its visible files."""
    if not path.is_dir():
        return file_sha256(path)
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
    hashes = ((file.relative_to(path).as_posix(), _read_sha256(file)) for file in files)
    return remembered("sha256", path, lambda: digest(dict(hashes)), files)


def remembered(fact: str, path: Path, compute: Callable[[], str], parts: Sequence[Path] = ()) -> str:
    """A line of text about a file, or about a folder of `parts`, computed again once those have changed.

    The files of one folder share a log, which is read once, so that an unchanged file costs one `stat`.
    """
    # The change time also moves when a copy keeps the size and restores the modification time.
    statuses = ((file.name, file.stat()) for file in parts or [path])
    state = [(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses]
    key = hashlib.sha256(ascii([fact, state]).encode()).hexdigest()[:32]
    log, known = _log(cache_folder(), os.path.split(os.path.abspath(path))[0])  # noqa: PTH100
    if key not in known:
        known[key] = compute()
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:  # the line break comes first, to close a line that a kill left open
            file.write(b"\n" + seal(log.name, f"{key} {known[key]}".encode()))
    return known[key]


@lru_cache(maxsize=4096)
def _log(cache: Path, folder: str) -> tuple[Path, dict[str, str]]:
    log = cache / "hashes" / hashlib.sha256(os.fsencode(folder)).hexdigest()
    lines = (unseal(log.name, line) for line in (log.read_bytes() if log.exists() else b"").split(b"\n"))
    return log, {line[:32].decode(): line[33:].decode() for line in lines if line}


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
