"""A decoded frame as a player shows it: in ordinary RGB, cropped, with square pixels and upright."""

import struct
from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from momentgraph.utils.errors import MediaError
from momentgraph.utils.limits import check_frame_size

EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Ordinary white lies at 100 cd/m2 in some HDR footage and at 203 (ITU-R BT.2408) in the rest.
WHITE_NITS = 160.0
KNEE = 0.6  # of white. Brighter light is compressed, so that highlights keep their detail
SCREEN_GAMMA = 2.4
LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
TABLE_SIDE = 52  # every fifth of the 256 levels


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
        """Record each decoded frame's pixel aspect, since the header speaks only for the first size."""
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
            rgb = self._reformatter.reformat(frame, format="rgb24", interpolation=method, threads=1)
        except av.FFmpegError as error:
            raise MediaError(f"has colours that FFmpeg cannot convert: {error.strerror}") from None
        plane = rgb.planes[0]
        image = Image.frombytes(
            "RGB", (rgb.width, rgb.height), memoryview(plane), "raw", "RGB", plane.line_size
        )
        return image.filter(table) if table else image


def tone_table(frame: av.VideoFrame) -> ImageFilter.Color3DLUT | None:
    """A table from an HDR or wide-gamut frame's RGB values to ordinary ones. None for other frames."""
    is_hdr = frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
    primaries = frame.color_primaries
    is_wide = primaries == ColorPrimaries.BT2020 or (is_hdr and primaries == ColorPrimaries.UNSPECIFIED)
    return _table(frame.color_trc, is_wide) if is_hdr or is_wide else None


@cache
def _table(transfer: int, is_wide: bool) -> ImageFilter.Color3DLUT:
    levels = np.linspace(0, 1, TABLE_SIDE)
    signal = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    to_nits = {ColorTrc.SMPTE2084.value: _pq_nits, ColorTrc.ARIB_STD_B67.value: _hlg_nits}.get(transfer)
    light = to_nits(signal) / WHITE_NITS if to_nits else signal**SCREEN_GAMMA
    if is_wide:
        light = np.maximum(light @ BT2020_TO_BT709.T, 0)
    if to_nits:
        bright = light > KNEE
        light[bright] = 1 - (1 - KNEE) ** 2 / (light[bright] + 1 - 2 * KNEE)
    return ImageFilter.Color3DLUT(TABLE_SIDE, (light.clip(0, 1) ** (1 / SCREEN_GAMMA)).astype(np.float32))


def _pq_nits(signal: NDArray) -> NDArray:
    """ITU-R BT.2100, table 4."""
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_nits(signal: NDArray) -> NDArray:
    """ITU-R BT.2100, table 5, on its reference screen of 1,000 cd/m2."""
    scene = np.where(
        signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )
    return 1000 * (scene @ LUMINANCE)[..., None] ** 0.2 * scene
