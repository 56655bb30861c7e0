"""Frames by presentation time, upright and with square pixels."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from momentgraph.errors import MediaError
from momentgraph.media.container import decode, open_media, picture_stream, start_seconds
from momentgraph.media.source import frame_files

# A frame stamped this little after a wanted time is the frame of that time, rounded by its container.
STAMP_ROUNDING_SECONDS = 6e-4


def read_frames(path: Path, times: Iterable[float]) -> Iterator[Image.Image]:
    """The picture on screen at each of the ascending `times`. The first and last frames fill either end."""
    with open_media(path) as container:
        stream = picture_stream(container)
        if stream is None:
            raise MediaError("has no picture")
        frames = _timed_frames(container, stream)
        upcoming = next(frames, None)
        if upcoming is None:
            raise MediaError("has no frame that decodes")
        shown, image = upcoming[1], None
        reformatter = av.video.reformatter.VideoReformatter()
        for time in times:
            while upcoming and upcoming[0] <= time + STAMP_ROUNDING_SECONDS:
                shown, image, upcoming = upcoming[1], None, next(frames, None)
            if image is None:
                pixels = reformatter.reformat(shown, format="rgb24", threads=1).to_ndarray()
                image = _as_displayed(Image.fromarray(pixels), stream, shown.rotation)
            yield image


def read_stills(folder: Path, shares: Iterable[float]) -> Iterator[Image.Image]:
    """The picture at each share of a clip's length, from a folder of evenly spaced frames."""
    files = frame_files(folder)
    for share in shares:
        file = files[min(int(share * len(files)), len(files) - 1)]
        try:
            with Image.open(file) as image:
                picture = image.convert("RGB")
        except OSError:
            raise MediaError(f"has a frame that cannot be read, {file.name}") from None
        yield picture


def _timed_frames(container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[float, av.VideoFrame]]:
    origin, period = start_seconds(container), 1 / float(stream.guessed_rate or 25)
    stream.codec_context.thread_count = 1  # videos are decoded side by side instead
    time = -period
    for frame in decode(container, stream):
        time = time + period if frame.time is None else frame.time - origin
        yield time, frame


def _as_displayed(image: Image.Image, stream: av.VideoStream, rotation: int) -> Image.Image:
    width = round(image.width * (stream.sample_aspect_ratio or 1))
    if width != image.width:
        image = image.resize((width, image.height), Image.Resampling.BICUBIC)
    return image.rotate(rotation, expand=True) if rotation else image
