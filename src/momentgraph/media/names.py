"""Finding media files, and the ids that they go by."""

import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOUND_SUFFIXES = frozenset(
    {".aac", ".ac3", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".wma"}
)
MEDIA_SUFFIXES = SOUND_SUFFIXES.union(
    {".3g2", ".3gp", ".asf", ".avi", ".dav", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf"}
    | {".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".nut", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".y4m"}
)
# How a video begins, for files whose name does not tell.
SIGNATURE = re.compile(
    rb".{4}(?:ftyp(?!hei|mif1|avif|crx)|moov)|\0...(?:mdat|wide)"  # MP4 and QuickTime, but not their stills
    rb"|\x1aE\xdf\xa3|RIFF.{4}AVI |GIF8[79]a|FLV\x01|OggS"  # Matroska, and four that say their name
    rb"|0&\xb2u|\x06\x0e\+4|\0\0\x01[\xba\xb3]|\0\0\0\x01[\t'g@F]"  # ASF, MXF, MPEG, raw H.264 and HEVC
    rb"|(?:G[\0-\x1f@-_].{186}){4}|(?:.{4}G[\0-\x1f@-_].{186}){4}",  # transport streams
    re.DOTALL,
)


def media_suffix(name: str) -> str:
    """Return a name's extension in lower case, or "" if that is not one of a media format."""
    suffix = name[name.rfind(".") :].lower()
    return suffix if suffix in MEDIA_SUFFIXES else ""


def video_id(name: str) -> str:
    """Return a relative path without its media extension, spelt the same on every system."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
    return name[: len(name) - len(media_suffix(name))]


def list_files(folder: Path) -> list[str]:
    """List the files below a folder as relative paths. Hidden files and folders are passed over."""
    return list(_walk(folder, "", [])) if folder.is_dir() else []


def list_media(folder: Path) -> dict[str, list[str]]:
    """List the media files below a folder by id. They are known by their extension or their first bytes."""
    files = defaultdict(list)
    for file in list_files(folder):
        if media_suffix(file) or _starts_like_video(folder / file):
            files[video_id(file)].append(file)
    return dict(files)


def _starts_like_video(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(SIGNATURE.match(file.read(1024)))
    except OSError:
        return False


def _walk(folder: Path, prefix: str, above: list[Path]) -> Iterator[str]:
    real = folder.resolve()
    if any(passed.is_relative_to(real) for passed in above):
        return  # a link back up would never end
    try:
        entries = sorted(
            (entry for entry in os.scandir(folder) if entry.name[0] != "."), key=lambda e: e.name
        )
    except OSError as error:
        from momentgraph.utils.progress import console  # here, as `score` would wait for rich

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
        elif stat.S_ISREG(mode):
            yield prefix + entry.name
    for name in folders:
        yield from _walk(folder / name, f"{prefix}{name}/", [*above, real])
