"""Small pictures of a video: one frame, or a strip of them for its timeline."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from momentgraph.datasets.records import Video
from momentgraph.features.cache import Cache
from momentgraph.media.pictures import read_frames, read_key_frames, read_stills
from momentgraph.utils.errors import MediaError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest

FRAMES, FRAME_SIZE, THUMBNAIL_SIZE = 12, (88, 60), (320, 240)
SEEK_BEYOND_SECONDS = 120  # in a shorter video, key frames lie too far apart to stand for its thumbnails


def thumbnail(path: Path, seconds: float) -> bytes:
    """Return a JPEG of the frame that is on screen at a time."""
    (frame,), file = read_frames(path, [seconds]), io.BytesIO()
    ImageOps.contain(frame, THUMBNAIL_SIZE).save(file, "JPEG", quality=80)
    return file.getvalue()


def strip_cache() -> Cache:
    return Cache(digest(code_hashes(__name__)), "thumbnails")


def thumbnail_strip(folder: Path, video: Video, cache: Cache) -> bytes | None:
    """Return a JPEG of evenly spaced frames side by side, or None if the video cannot be read."""
    key = digest([video.sha256, video.duration_seconds])
    if entry := cache.get(key):
        return entry["jpeg"].tobytes()
    strip, file = Image.new("RGB", (FRAMES * FRAME_SIZE[0], FRAME_SIZE[1])), io.BytesIO()
    try:
        for number, frame in enumerate(_frames(folder / str(video.file), video.duration_seconds)):
            strip.paste(ImageOps.pad(frame, FRAME_SIZE), (number * FRAME_SIZE[0], 0))
    except MediaError:
        return None
    strip.save(file, "JPEG", quality=70)
    cache.put(key, {"jpeg": np.frombuffer(file.getvalue(), np.uint8)})
    return file.getvalue()


def _frames(path: Path, duration_seconds: float) -> Iterator[Image.Image]:
    shares = (np.arange(FRAMES) + 0.5) / FRAMES
    if path.is_dir():
        return read_stills(path, shares)
    read = read_key_frames if duration_seconds > SEEK_BEYOND_SECONDS else read_frames
    return read(path, (shares * duration_seconds).tolist())
