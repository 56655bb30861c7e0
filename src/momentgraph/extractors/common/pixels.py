"""Picture preprocessing that several models share."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

# From about 540p up, PyTorch scales. It is three times as fast as Pillow, and at most one level apart.
LARGE_PIXELS = 500_000
TORCH_MODES = {Image.Resampling.BILINEAR: "bilinear", Image.Resampling.BICUBIC: "bicubic"}


def scale(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Image.Image:
    width, height = size
    if image.width * image.height < LARGE_PIXELS or resample not in TORCH_MODES:
        return image.resize((width, height), resample)
    pixels = torch.from_numpy(np.array(image))[None].movedim(-1, 1)
    scaled = functional.interpolate(pixels, (height, width), mode=TORCH_MODES[resample], antialias=True)
    return Image.fromarray(scaled[0].movedim(0, -1).numpy())


def scale_short_side(image: Image.Image, short_side: int, resample: Image.Resampling) -> Image.Image:
    width, height = (short_side * size // min(image.size) for size in image.size)
    return scale(image, (width, height), resample)


def centre_square(
    image: Image.Image, short_side: int, side: int, resample: Image.Resampling, *, round_margin: bool = False
) -> NDArray[np.uint8]:
    """Scale the short side, then take the centre: (side, side, 3).

    torchvision rounds an odd margin half to even, where transformers rounds it down.
    """
    scaled = scale_short_side(image, short_side, resample)
    left, top = (round((size - side) / 2) if round_margin else (size - side) // 2 for size in scaled.size)
    return np.asarray(scaled.crop((left, top, left + side, top + side)))


class Standardise(nn.Module):
    """Bytes (B, ..., 3) to floats (B, 3, ...). It runs on the device, so only bytes are transferred."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, device="cpu"), persistent=False)
        self.register_buffer("deviation", torch.tensor(deviation, device="cpu"), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels / 255 - self.mean) / self.deviation).movedim(-1, 1)
