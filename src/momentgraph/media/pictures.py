"""Frames by presentation time, upright and with square pixels."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from momentgraph.errors import MediaError
from momentgraph.media.container import decode, open_media, picture_stream, start_seconds
from momentgraph.media.source import frame_files

# A frame stamped this little after a wanted time is the frame of that time, rounded by its container.
STAMP_ROUNDING_SECONDS = 6e-4


def read_frames(path: Path, times: Sequence[float], *, threads: int = 1) -> Iterator[Image.Image]:
    """The picture on screen at each of the ascending `times`. The first and last frames fill either end."""
    with open_media(path) as container:
        stream = picture_stream(container)
        if stream is None:
            raise MediaError("has no picture")
        stream.codec_context.thread_type, stream.codec_context.thread_count = "FRAME", threads
        frames = _timed_frames(container, stream, times)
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


def _timed_frames(
    container: InputContainer, stream: av.VideoStream, wanted: Sequence[float]
) -> Iterator[tuple[float, av.VideoFrame]]:
    origin, period = start_seconds(container), 1 / float(stream.guessed_rate or 25)
    time = -period
    packets = container.demux(stream)
    # Other codecs read the skipping option only once, or let higher layers refer to skipped frames.
    for frame in decode(_skip_unseen(packets, stream, origin, wanted) if stream.name == "h264" else packets):
        time = time + period if frame.time is None else frame.time - origin
        yield time, frame


def _skip_unseen(
    packets: Iterable[av.Packet], stream: av.VideoStream, origin: float, wanted: Sequence[float]
) -> Iterator[av.Packet]:
    """Let the decoder drop a frame that nothing refers to, if a later one replaces it before it is wanted."""
    latest = -math.inf
    for packet in packets:
        is_replaced = False
        if packet.pts is not None and packet.time_base:
            time = float(packet.pts * packet.time_base) - origin
            following = bisect_left(wanted, time - 2 * STAMP_ROUNDING_SECONDS)
            is_replaced = following == len(wanted) or time < latest <= wanted[following]
            latest = max(latest, time)
        stream.codec_context.skip_frame = "NONREF" if is_replaced else "DEFAULT"
        yield packet


def _as_displayed(image: Image.Image, stream: av.VideoStream, rotation: int) -> Image.Image:
    width = round(image.width * (stream.sample_aspect_ratio or 1))
    if width != image.width:
        image = image.resize((width, image.height), Image.Resampling.BICUBIC)
    return image.rotate(rotation, expand=True) if rotation else image
