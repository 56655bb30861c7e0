"""Finding media files, and the ids that they go by."""

import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from momentgraph.utils.progress import console

MEDIA_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".ogv", ".ts", ".webm", ".wmv", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"}
)


def video_id(name: str) -> str:
    """A relative path without its media extension, spelt the same on every system."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
    stem, dot, suffix = name.rpartition(".")
    return stem if (dot + suffix).lower() in MEDIA_SUFFIXES else name


def list_media(folder: Path) -> dict[str, list[str]]:
    """The media files below a folder, as relative paths by id. Hidden files and folders are passed over."""
    files = defaultdict(list)
    for file in _walk(folder, "", []) if folder.is_dir() else ():
        files[video_id(file)].append(file)
    return dict(files)


def _walk(folder: Path, prefix: str, above: list[Path]) -> Iterator[str]:
    real = folder.resolve()
    if any(passed.is_relative_to(real) for passed in above):
        return  # a link back up would never end
    try:
        entries = sorted(
            (entry for entry in os.scandir(folder) if entry.name[0] != "."), key=lambda e: e.name
        )
    except OSError as error:
        console.print(f"{folder} is passed over: {error.strerror}")
        return
    folders = []
    for entry in entries:
        try:
            mode = entry.stat().st_mode
        except OSError:
            mode = stat.S_IFREG  # a broken link stays, to be reported
        if stat.S_ISDIR(mode):
            folders.append(entry.name)
        # Reading a pipe would wait for ever.
        elif stat.S_ISREG(mode) and Path(entry.name).suffix.lower() in MEDIA_SUFFIXES:
            yield prefix + entry.name
    for name in folders:
        yield from _walk(folder / name, f"{prefix}{name}/", [*above, real])
