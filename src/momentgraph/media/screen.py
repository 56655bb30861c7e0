"""A decoded frame as a player shows it: in RGB, cropped, with square pixels and upright."""

import struct

import av
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image

from momentgraph.media.limits import check_frame_size
from momentgraph.media.tones import tone_table
from momentgraph.utils.errors import MediaError

EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


class Screen:
    """Shows the frames of one stream."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._decoder, self._reformatter = stream.codec_context, VideoReformatter()
        self._first_aspect = stream.sample_aspect_ratio
        self._aspects: dict[tuple[int, int], float] = {}
        header = self._decoder.coded_side_data
        self._margins = struct.unpack("<4I", header.get("frame_cropping", bytes(16)))
        a, b, _, c, d, *_ = struct.unpack("9i", header.get("display_matrix", bytes(36)))
        self._is_mirrored = a * d < b * c

    def note_aspect(self, frame: av.VideoFrame) -> None:
        """Call it as each frame is decoded. The header speaks only for the first size of frame."""
        if (size := (frame.width, frame.height)) not in self._aspects:
            stated = None if self._aspects else self._first_aspect
            self._aspects[size] = float(stated or self._decoder.sample_aspect_ratio or 1)

    def show(self, frame: av.VideoFrame) -> Image.Image:
        check_frame_size(frame.width, frame.height)
        image = self._colours(frame)
        if any(self._margins):
            top, bottom, left, right = self._margins
            image = image.crop((left, top, image.width - right, image.height - bottom))
        width = round(image.width * self._aspects[frame.width, frame.height])
        check_frame_size(width, image.height)
        if width != image.width:
            image = image.resize((width, image.height), Image.Resampling.BICUBIC)
        if self._is_mirrored:
            image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image

    def _colours(self, frame: av.VideoFrame) -> Image.Image:
        table = tone_table(frame)
        # The quick conversion is a level or two off, which HDR's steep curves would turn into a tint.
        method = EXACT if table else None
        try:
            plane = self._reformatter.reformat(frame, format="rgb24", interpolation=method, threads=1).planes[
                0
            ]
        except av.FFmpegError as error:
            raise MediaError(f"has colours that FFmpeg cannot convert: {error.strerror}") from None
        size, pixels = (frame.width, frame.height), memoryview(plane)
        image = Image.frombytes("RGB", size, pixels, "raw", "RGB", plane.line_size)
        return image.filter(table) if table else image
