"""A decoded frame as a player shows it: in RGB, cropped, with square pixels and upright."""

import struct

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from momentgraph.media.limits import check_frame_size
from momentgraph.media.tones import as_standard_range


class Screen:
    """Shows the frames of one stream."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._decoder, self._reformatter = stream.codec_context, VideoReformatter()
        self._size = self._decoder.width, self._decoder.height
        self._aspects = {self._size: float(stream.sample_aspect_ratio or 1)}
        header = self._decoder.coded_side_data
        self._margins = struct.unpack("<4I", header.get("frame_cropping", bytes(16)))
        a, b, _, c, d, *_ = struct.unpack("9i", header.get("display_matrix", bytes(36)))
        self._is_mirrored = a * d < b * c

    def note_aspect(self) -> None:
        """Call it as frames are decoded: a change of size in mid-stream brings a new shape of pixel."""
        decoder = self._decoder
        if (size := (decoder.width, decoder.height)) not in self._aspects:
            self._aspects[size] = float(decoder.sample_aspect_ratio or 1)

    def show(self, frame: av.VideoFrame) -> Image.Image:
        size = frame.width, frame.height
        check_frame_size(*size)
        plane = self._reformatter.reformat(frame, format="rgb24", threads=1).planes[0]
        image = as_standard_range(Image.frombytes("RGB", size, plane, "raw", "RGB", plane.line_size), frame)
        if any(self._margins):
            top, bottom, left, right = self._margins
            image = image.crop((left, top, image.width - right, image.height - bottom))
        width = round(image.width * self._aspects.get(size, 1))
        check_frame_size(width, image.height)
        if width != image.width:
            image = image.resize((width, image.height), Image.Resampling.BICUBIC)
        if self._is_mirrored:
            image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image
