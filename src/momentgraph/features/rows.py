"""A video as the rows that one tower reads."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from momentgraph.extractors.base import Pictures, Sound, Tower
from momentgraph.extractors.pixels import scale_short_side
from momentgraph.media.container import probe
from momentgraph.media.grid import time_grid
from momentgraph.media.pictures import read_frames, read_stills
from momentgraph.media.sound import read_windows
from momentgraph.media.source import Source


def prepared_rows(
    source: Source, tower: Tower, step_seconds: float, threads: int = 1
) -> Iterator[tuple[NDArray, NDArray]]:
    """Each row's (start, end) and its input for the tower. `threads` changes speed and nothing else."""
    times = time_grid(source.fixed_seconds or probe(source.path).duration_seconds, step_seconds)
    rows: Iterator[object]
    match tower.reads:
        case Sound(rate) if source.is_mute:
            rows = (np.zeros(round(step_seconds * rate), np.float32) for _ in times)
        case Sound(rate, first_channel):
            rows = read_windows(source.path, times[:, 0], step_seconds, rate, first_channel=first_channel)
        case Pictures(count, short_side):
            # A short last row holds its final frame, rather than playing in slow motion.
            moments = times[:, :1] + (np.arange(count) + 0.5) / count * step_seconds
            is_folder = source.path.is_dir()
            frames = (
                read_stills(source.path, moments.ravel() / times[-1, 1])
                if is_folder
                else read_frames(source.path, moments.ravel().tolist(), threads=threads)
            )
            if short_side:
                frames = _scaled(frames, short_side)
            rows = (list(islice(frames, count)) for _ in times)
    for span, row in zip(times, rows, strict=True):
        yield span, tower.prepare(row)


def _scaled(frames: Iterator[Image.Image], short_side: int) -> Iterator[Image.Image]:
    """A frame that is held is scaled once."""
    previous = None
    for frame in frames:
        if frame is not previous:
            previous, scaled = frame, scale_short_side(frame, short_side, Image.Resampling.BILINEAR)
        yield scaled
