"""Hashes of values and of files, and other facts that hold until a file changes."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from pydantic_core import to_jsonable_python

from momentgraph.utils.files import cache_folder, seal, unseal, writing_cache


def digest(value: object) -> str:
    """SHA-256 of anything that `write_json` takes, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(to_jsonable_python(value), sort_keys=True).encode()).hexdigest()


def file_sha256(path: Path) -> str:
    """SHA-256 of a file's content, remembered until the file changes."""
    return remembered("sha256", path, lambda: _read_sha256(path))


def content_sha256(path: Path) -> str:
    """SHA-256 of a file, or of the names and contents of a folder's visible files."""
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
    try:
        state = [(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses]
    except OSError:
        return compute()  # which reports the missing file in its own way
    key = hashlib.sha256(ascii([fact, state]).encode()).hexdigest()[:32]
    log, known = _log(cache_folder(), os.path.split(os.path.abspath(path))[0])  # noqa: PTH100
    if key not in known:
        known[key] = compute()
        with writing_cache():
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as file:  # the line break comes first, to close a line that a kill left open
                file.write(b"\n" + seal(log.name, f"{key} {known[key]}".encode()))
    return known[key]


@lru_cache(maxsize=4096)
def _log(cache: Path, folder: str) -> tuple[Path, dict[str, str]]:
    log = cache / "hashes" / hashlib.sha256(os.fsencode(folder)).hexdigest()
    text = log.read_bytes() if os.access(log, os.R_OK) else b""
    lines = (unseal(log.name, line) for line in text.split(b"\n"))
    return log, {line[:32].decode(): line[33:].decode() for line in lines if line}


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
