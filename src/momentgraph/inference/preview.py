"""A first look at a video, so that an unusable one is refused before any model loads."""

from pathlib import Path

import numpy as np

from momentgraph.media.pictures import read_frames
from momentgraph.media.probing import remembered_probe
from momentgraph.media.sound import read_windows
from momentgraph.utils.errors import InputError, MediaError

RATE = 16_000


def preview(video: Path, *, with_sound: bool) -> None:
    """Headers need not tell the true frame size or sample rate, so the start is decoded too."""
    try:
        remembered_probe(video)
        if with_sound:
            next(read_windows(video, np.zeros(1), 0.1, RATE))
        next(read_frames(video, [0.0]))
    except MediaError as error:
        raise InputError(f"{video} {error}") from None
