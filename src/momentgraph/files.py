"""Hashing, atomic writes and the cache folder."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from platformdirs import user_cache_path
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from momentgraph.errors import InputError

Record = TypeVar("Record")


def cache_folder() -> Path:
    """Work that outlives a stage's outputs. It lies outside the workspace, so experiments share it."""
    return Path(os.environ.get("MOMENTGRAPH_CACHE") or user_cache_path("momentgraph")).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that replaces the folder at `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".", suffix=".partial") as parent:
        scratch = Path(parent, "new")
        scratch.mkdir()
        yield scratch
        if path.exists():
            path.rename(Path(parent, "old"))
        scratch.rename(path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())


def write_json(path: Path, value: object) -> None:
    """Write plain values, dataclasses or settings."""
    write_text(path, json.dumps(to_jsonable_python(value), indent=1, ensure_ascii=False) + "\n")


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
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path.parent} is not a {format_name}: {path.name} is missing or damaged") from None


def digest(value: object) -> str:
    """SHA-256 of anything that `write_json` takes, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(to_jsonable_python(value), sort_keys=True).encode()).hexdigest()


def file_sha256(path: Path) -> str:
    """SHA-256 of a file's content, remembered until the file changes."""
    return _remembered(path, [path], lambda: _read_sha256(path))


def content_sha256(path: Path) -> str:
    """The same for a file. For a folder, a hash of the names and contents of its visible files."""
    if not path.is_dir():
        return file_sha256(path)
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
    return _remembered(
        path, files, lambda: digest({f.relative_to(path).as_posix(): _read_sha256(f) for f in files})
    )


def _remembered(path: Path, files: list[Path], compute: Callable[[], str]) -> str:
    # The change time also moves when a copy keeps the size and restores the modification time.
    statuses = ((file.name, file.stat()) for file in files)
    state = digest([(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses])
    name = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()
    memo = cache_folder() / "hashes" / name[:2] / name
    if memo.exists() and (remembered := memo.read_text()).startswith(state):
        return remembered.removeprefix(state)
    sha256 = compute()
    write_text(memo, state + sha256)
    return sha256


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
