"""Refusing an unusable question or video before any model loads."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from momentgraph.media.names import video_id
from momentgraph.media.pictures import read_frames
from momentgraph.media.probing import remembered_probe
from momentgraph.media.sound import read_windows
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, MediaError


def checked_sentences(given: str | Iterable[str]) -> list[str]:
    return _texts(given, "sentence", limits.QUESTIONS, limits.SENTENCE)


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


def check_video(
    video: Path, sentences: Iterable[str] = (), *, with_sound: bool, with_picture: bool = True
) -> None:
    """Decode a video's start, since headers need not tell the true frame size or sample rate."""
    for sentence in sentences:
        if os.path.isfile(sentence) or (video_id(sentence) != sentence and " " not in sentence):  # noqa: PTH113
            raise InputError(f"{sentence} is a file, not a sentence; give one video, and then the sentences")
    if not video.is_file():
        raise InputError(f"{video} {'is a folder; name one video' if video.is_dir() else 'does not exist'}")
    try:
        _decode_start(video, remembered_probe(video), with_sound, with_picture)
    except MediaError as error:
        raise InputError(f"{video} {error}") from None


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
