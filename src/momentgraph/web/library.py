"""The videos that the server may hand out, whole or as clips."""

import mimetypes
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from momentgraph.media.clips import cut_clip
from momentgraph.media.container import decode, open_media, picture_stream, sound_stream, start_seconds
from momentgraph.media.names import list_media, media_suffix
from momentgraph.media.probing import remembered_probe
from momentgraph.utils.errors import InputError, MediaError
from momentgraph.utils.hashing import digest, file_sha256

# What Chromium and Firefox both play: the picture's codecs by extension, the sound's, and the pixels.
PICTURE_CODECS = dict.fromkeys((".mp4", ".m4v", ".mov"), ("h264",)) | {".webm": ("vp8", "vp9", "av1")}
SOUND_CODECS, PIXEL_FORMATS = ("aac", "mp3", "opus", "vorbis"), ("yuv420p", "yuvj420p")
CLOCK_OFFSET_SECONDS = 0.02  # browsers disagree on where a file that starts later has its 0:00
STILL_SECONDS = 0.05  # FFmpeg reads a photograph as a video of one frame
CLIPS_KEPT = 32


class UnknownVideoError(InputError):
    """A name is not that of a video in the library."""


class Library:
    """The media files below some folders, by their names from `root`. No other path is ever opened."""

    def __init__(self, root: Path, folders: Iterable[Path], clips: Path) -> None:
        self.root, self._clips = root, clips
        files = (own / file for own in folders for alike in list_media(own).values() for file in alike)
        self.paths = {self.name(path): path for path in files}
        self._composed = {unicodedata.normalize("NFC", name): path for name, path in self.paths.items()}

    def name(self, path: Path) -> str:
        short = path.relative_to(self.root) if path.is_relative_to(self.root) else path
        return os.fsencode(short.as_posix()).decode(errors="backslashreplace")

    @contextmanager
    def opening(self, name: str) -> Iterator[Path]:
        """Yield a video's path, and put its name before any complaint about it."""
        key = self.name(self.root / name)
        path = self.paths.get(key) or self._composed.get(unicodedata.normalize("NFC", key))
        if path is None:
            raise UnknownVideoError(f"{name} is not one of the videos that are served")
        try:
            # A link that is named like a video may lead to any file.
            if remembered_probe(path).duration_seconds < STILL_SECONDS:
                raise MediaError("is no video")
        except MediaError as error:
            raise UnknownVideoError(f"{name} {error}") from None
        try:
            yield path
        except MediaError as error:
            raise InputError(f"{name} {error}") from None

    def clip(self, path: Path, start: float, end: float) -> Path:
        """Cut a span to MP4. The latest few are kept, since a browser asks for each in several parts."""
        clip = self._clips / f"{digest([file_sha256(path), start, end])}.mp4"
        if not clip.exists():
            cut_clip(path, start, end, clip)
            with suppress(FileNotFoundError):  # another request is tidying up too
                for old in sorted(self._clips.glob("*.mp4"), key=os.path.getmtime)[:-CLIPS_KEPT]:
                    old.unlink()
        return clip


def plays_in_browsers(path: Path) -> bool:
    """Whether a file can be sent as it is. A file of sound alone always is."""
    with open_media(path) as container:
        if (picture := picture_stream(container)) is None:
            return True
        sound, codecs = sound_stream(container), PICTURE_CODECS.get(media_suffix(path.name), ())
        return (
            container.format.name.startswith(("mov", "matroska"))
            and abs(start_seconds(container)) < CLOCK_OFFSET_SECONDS
            and all(
                stream.codec_context and stream.codec_context.codec.canonical_name in known
                for stream, known in ((picture, codecs), (sound, SOUND_CODECS))
                if stream
            )
            and next((f.format.name for f in decode(container.demux(picture))), None) in PIXEL_FORMATS
        )


def media_type(path: Path) -> str:
    """The type to send a file as. It is never one that a browser would run."""
    return mimetypes.types_map.get(media_suffix(path.name), "application/octet-stream")
