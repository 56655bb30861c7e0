"""Picture preprocessing that several models share."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn


def centre_square(
    image: Image.Image, short_side: int, side: int, resample: Image.Resampling, *, round_margin: bool = False
) -> NDArray[np.uint8]:
    """Scale the short side, then take the centre: (side, side, 3).

    torchvision rounds an odd margin half to even, where transformers rounds it down.
    """
    width, height = (short_side * size // min(image.size) for size in image.size)
    left, top = (round((size - side) / 2) if round_margin else (size - side) // 2 for size in (width, height))
    return np.asarray(image.resize((width, height), resample).crop((left, top, left + side, top + side)))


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
