"""Frames by presentation time, as a player shows them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image, ImageOps

from momentgraph.media.container import decode, demux, open_media, picture_stream, start_seconds
from momentgraph.media.screen import Screen
from momentgraph.media.skipping import Irregular, wanted_frames
from momentgraph.media.source import frame_files
from momentgraph.utils.errors import MediaError
from momentgraph.utils.limits import PIXELS, check_frame_size

# A frame stamped this little after a wanted time is the frame of that time, rounded by its container.
STAMP_ROUNDING_SECONDS = 6e-4
LEAD_SECONDS = 5.0  # longer than a decoder delays a frame, or needs to settle after a key frame
# Pillow goes by a file's content, and hands some other formats to outside programs.
STILL_FORMATS = ("JPEG", "PNG", "WEBP", "BMP")


def read_frames(path: Path, times: Sequence[float], *, threads: int = 1) -> Iterator[Image.Image]:
    """The picture on screen at each of the ascending `times`. The first and last frames fill either end.

    `threads` changes speed and nothing else.
    """
    if not len(times):
        return
    given = 0
    with _open_picture(path, threads) as (container, stream):
        stamps = _stamps(container, stream, times)
        frames = wanted_frames(_packets(container, stream), stream.codec_context, stamps)
        try:
            for image in _on_screen(frames, stream, stamps):
                given += 1
                yield image
            return
        except Irregular:
            pass
    # On one thread, since several conceal damage differently from run to run.
    with _open_picture(path, threads=1) as (container, stream):
        yield from _on_screen(decode(_packets(container, stream)), stream, stamps[given:])


def read_span(path: Path, start: float, end: float) -> Iterator[tuple[float, Image.Image]]:
    """Every picture that is on screen during a span, with the seconds after `start` at which it appears."""
    with _open_picture(path, threads=1) as (container, stream):
        screen, tick = Screen(stream), float(stream.time_base)
        (first, last), rounding = _stamps(container, stream, [start, end]), STAMP_ROUNDING_SECONDS / tick
        packets = from_key_frame(_packets(container, stream), start_seconds(container) + start)
        shown = None
        for stamp, frame in _timed(decode(packets), stream, screen):
            if shown and stamp >= last - 2 * rounding:
                break
            if shown and stamp > first:
                yield shown[0], screen.show(shown[1])
            shown = (stamp - first + rounding) * tick if shown and stamp > first else 0.0, frame
        if shown is None:
            raise MediaError("has no frame that decodes")
        yield shown[0], screen.show(shown[1])


def from_key_frame(packets: Iterator[av.Packet], seconds: float) -> Iterator[av.Packet]:
    """The packets from a key frame well before a time. Unlike seeking, this is exact in every container."""
    held = list[av.Packet]()
    for packet in packets:
        if packet.dts is not None and packet.dts * packet.time_base <= seconds - LEAD_SECONDS:
            held = [] if packet.is_keyframe else held
        elif packet.dts is not None or len(held) > 16:  # only the first few packets may lack a time
            held.append(packet)
            break
        held.append(packet)
    yield from held
    yield from packets


def read_key_frames(path: Path, times: Sequence[float]) -> Iterator[Image.Image]:
    """A key frame near each of the `times`, without reading what lies between."""
    with _open_picture(path, threads=1) as (container, stream):
        screen = Screen(stream)
        for stamp in _stamps(container, stream, times):
            container.seek(int(stamp), stream=stream)
            if frame := next(decode(container.demux(stream)), None):
                screen.note_aspect(frame)
                yield screen.show(frame)


def read_stills(folder: Path, fractions: Iterable[float]) -> Iterator[Image.Image]:
    """The picture at each fraction of a clip's length, from a folder of evenly spaced frames."""
    if not (files := frame_files(folder)):
        raise MediaError("has no frames")
    for fraction in fractions:
        file = files[min(int(fraction * len(files)), len(files) - 1)]
        yield read_still(file, f"has a frame that cannot be read, {file.name}")


def read_still(file: Path, failure: str = "cannot be read as a picture") -> Image.Image:
    """Read a picture file, upright and in RGB. `failure` begins the message if it is unreadable."""
    try:
        with Image.open(file, formats=STILL_FORMATS) as image:
            check_frame_size(*image.size)
            upright = ImageOps.exif_transpose(image)
            # Pillow would clip 16-bit grey to white.
            levels = upright.point(lambda level: level / 257) if image.mode == "I;16" else upright
            return levels.convert("RGB")
    except MediaError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error).replace(f" {str(file)!r}", "")
        raise MediaError(f"{failure}: {reason}") from None


@contextmanager
def _open_picture(path: Path, threads: int) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with open_media(path) as container:
        if (stream := picture_stream(container)) is None:
            raise MediaError("has no picture")
        if not (decoder := stream.codec_context):
            raise MediaError("has its picture in a codec that FFmpeg cannot decode")
        check_frame_size(decoder.width, decoder.height)
        # Frame threads wait for one another, so FFmpeg's own rule is one more than the cores, up to 16.
        decoder.thread_type, decoder.thread_count = "FRAME", min(threads + 1, 16) if threads > 1 else 1
        decoder.options = {"max_pixels": str(PIXELS.most)}
        yield container, stream


def _stamps(container: InputContainer, stream: av.VideoStream, times: Sequence[float]) -> list[float]:
    """For each time, the latest timestamp that is on screen by then."""
    origin, tick = start_seconds(container) + STAMP_ROUNDING_SECONDS, float(stream.time_base)
    return [(origin + time) / tick for time in times]


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    # These containers store only decoding times, and FFmpeg's guess at the others fails for these codecs.
    is_guessed = container.format.name in ("avi", "asf") and stream.codec_context.name in ("h264", "hevc")
    delay = stream.codec_context.reorder_depth
    for packet in demux(container, stream):
        if is_guessed and packet.dts is not None:
            # A frame without a presentation time takes the decoding time of the packet that releases it.
            packet.pts, packet.dts = (
                None if delay else packet.dts,
                packet.dts - delay * (packet.duration or 1),
            )
        yield packet


def _on_screen(
    frames: Iterator[av.VideoFrame], stream: av.VideoStream, stamps: Sequence[float]
) -> Iterator[Image.Image]:
    screen = Screen(stream)
    timed = _timed(frames, stream, screen)
    if (upcoming := next(timed, None)) is None:
        raise MediaError("has no frame that decodes")
    shown, image = upcoming[1], None
    for stamp in stamps:
        while upcoming and upcoming[0] <= stamp:
            shown, image, upcoming = upcoming[1], None, next(timed, None)
        image = image or screen.show(shown)
        yield image


def _timed(
    frames: Iterator[av.VideoFrame], stream: av.VideoStream, screen: Screen
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame with its timestamp. One that has none follows the frame before it."""
    period = 1 / float((stream.guessed_rate or 25) * stream.time_base)
    following: float = stream.start_time or 0
    for frame in frames:
        stamp = next(stamp for stamp in (frame.pts, frame.dts, following) if stamp is not None)
        following = stamp + (frame.duration or period)
        screen.note_aspect(frame)
        yield stamp, frame
