"""Refusing an unusable question or video before any model loads."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from momentgraph.media.names import SOUND_SUFFIXES, list_media, media_suffix
from momentgraph.media.pictures import read_frames, read_still
from momentgraph.media.probing import remembered_probe
from momentgraph.media.sound import read_windows
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, MediaError

Paths = str | Path | Iterable[str | Path]

# One word with a separator, a wildcard or an extension; or any words that end like a mistyped "clip.mp4".
FILE_NAME = re.compile(r"\S*[/\\*]\S*|\S*\w\.[a-z][a-z0-9]{1,3}|.*\w\.m\w{1,2}|[.~]*/.*", re.IGNORECASE)


class VideoError(InputError):
    """One video cannot be searched, though others may. The message names it."""


def checked_sentences(given: str | Iterable[str]) -> list[str]:
    return _texts(given, "sentence", limits.QUESTIONS, limits.SENTENCE)


def tidied(sentence: str) -> str:
    """A sentence as annotations are read, so that it gets the answer that it got in evaluation."""
    return " ".join(unicodedata.normalize("NFC", sentence).split())


def check_ranking(top: int, threshold: float | None) -> None:
    if top < 1 or not (threshold or 0) >= 0:
        raise InputError(f"top must be at least 1 and threshold at least 0, not {top} and {threshold}")


def checked_classes(given: str | Iterable[str]) -> list[str]:
    return _texts(given, "class", limits.CLASSES, limits.NAME)


def _texts(given: str | Iterable[str], kind: str, count: limits.Limit, length: limits.Limit) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given)
    if not texts:
        raise InputError(f"give at least one {kind}")
    count.check(len(texts), "the question")
    for number, text in enumerate(texts, start=1):
        length.check(len(text), f"{kind} {number}, {text[:40]!r}...,")
        if not any(map(str.isalnum, text)):
            raise InputError(f"the {kind} {text!r} holds no word")
    return texts


def split_arguments(arguments: Sequence[str], *, needs_sentence: bool) -> tuple[list[str], list[str]]:
    """Tell the leading videos and folders of a command line from the sentences after them."""
    count = 1
    while count < len(arguments) and os.path.lexists(arguments[count]):
        count += 1
    if needs_sentence and count == len(arguments) > 1:
        # This is then the word "dog", and not the folder of that name.
        count -= Path(arguments[-1]).is_dir() and not _is_file_name(arguments[-1])
    return list(arguments[:count]), list(arguments[count:])


def refuse_file_names(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        if os.path.isfile(sentence):  # noqa: PTH113
            raise InputError(f"{sentence} is a file, not a sentence; give the videos first")
        if _is_file_name(sentence):
            state = "is a folder" if os.path.isdir(sentence) else "does not exist"  # noqa: PTH112
            raise InputError(f"{sentence} {state}, and is no sentence; give the videos, then the sentences")


def _is_file_name(text: str) -> bool:
    folder = text.rpartition("/")[0]
    return bool(FILE_NAME.fullmatch(text) or media_suffix(text) or os.path.isdir(folder))  # noqa: PTH112


def list_videos(given: Paths, *, with_sound_files: bool = False) -> list[str]:
    """The files that are named, and the videos below the folders that are. Each file is listed once."""
    videos: dict[str, str] = {}
    for source in (Path(own).expanduser() for own in ([given] if isinstance(given, str | Path) else given)):
        files = [source]
        if not os.path.lexists(source):
            raise InputError(f"{source} does not exist")
        if source.is_dir():
            names = (name for alike in list_media(source).values() for name in alike)
            files = [source / n for n in names if with_sound_files or media_suffix(n) not in SOUND_SUFFIXES]
            if not files:
                raise InputError(f"{source} holds no videos")
        for file in files:
            videos.setdefault(os.path.realpath(file), str(file))
    if not videos:
        raise InputError("give at least one video")
    return list(videos.values())


def checked_picture(path: str | Path) -> Image.Image:
    try:
        return read_still(Path(path).expanduser())
    except MediaError as error:
        raise InputError(f"{path} {error}") from None


def check_video(video: Path, *, with_sound: bool, with_picture: bool = True) -> None:
    """Decode a video's start, since headers need not tell the true frame size or sample rate."""
    try:
        _decode_start(video, remembered_probe(video), with_sound, with_picture)
    except MediaError as error:
        raise VideoError(f"{video} {error}") from None


def modalities_of(video: Path) -> tuple[str, ...]:
    """Which of "visual" and "audio" a file has."""
    check_video(video, with_sound=False, with_picture=False)
    info = remembered_probe(video)
    return ("visual",) * info.has_picture + ("audio",) * info.has_sound


@lru_cache(maxsize=1)  # a further question takes less time than this
def _decode_start(video: Path, info: object, with_sound: bool, with_picture: bool) -> None:
    if with_sound:
        next(read_windows(video, np.zeros(1), 0.1, 16_000))
    if with_picture:
        next(read_frames(video, [0.0]))
