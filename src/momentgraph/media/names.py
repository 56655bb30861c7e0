"""Finding media files, and the ids that they go by."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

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
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        below = Path(parent).relative_to(folder)
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in MEDIA_SUFFIXES:
                file = (below / name).as_posix()
                files[video_id(file)].append(file)
    return dict(files)
