"""Inception I3D (Carreira and Zisserman, 2017): clip features and Kinetics-400 actions.

Layer names are those of piergiaj/pytorch-i3d. Tensors are (B, C, T, H, W), stored channels last.
"""

from functools import reduce

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Labeller, Pictures, Tower
from momentgraph.extractors.catalogue import I3dSettings
from momentgraph.extractors.common.checkpoints import load_exactly, read_checkpoint
from momentgraph.extractors.common.fast import fold_norms
from momentgraph.extractors.common.pixels import Standardise, centre_square
from momentgraph.extractors.common.vocabularies import kinetics_actions

Sizes = tuple[int, ...]
WIDTH, CLASSES = 1024, 400
SHORT_SIDE, SIDE = 256, 224
# Output channels of each block's 1x1 branch, its two 1x1 then 3x3 branches, and its pooling branch.
BLOCKS = {
    "3b": (64, 96, 128, 16, 32, 32),
    "3c": (128, 128, 192, 32, 96, 64),
    "4b": (192, 96, 208, 16, 48, 64),
    "4c": (160, 112, 224, 24, 64, 64),
    "4d": (128, 128, 256, 24, 64, 64),
    "4e": (112, 144, 288, 32, 64, 64),
    "4f": (256, 160, 320, 32, 128, 128),
    "5b": (256, 160, 320, 32, 128, 128),
    "5c": (384, 192, 384, 48, 128, 128),
}
POOL_BEFORE: dict[str, tuple[Sizes, Sizes]] = {  # kernel and stride
    "3b": ((1, 3, 3), (1, 2, 2)),
    "4b": ((3, 3, 3), (2, 2, 2)),
    "5b": ((2, 2, 2), (2, 2, 2)),
}


def pad_same(x: Tensor, kernel: Sizes, stride: Sizes) -> Tensor:
    """TensorFlow's "same" padding, which puts an odd row at the end."""
    totals = [max(k - (size % s or s), 0) for size, k, s in zip(x.shape[2:], kernel, stride, strict=True)]
    return functional.pad(x, [side for total in totals[::-1] for side in (total // 2, total - total // 2)])


class MaxPool(nn.Module):
    """Pools one axis at a time by comparing shifted views, many times quicker on a CPU than max_pool3d."""

    def __init__(self, kernel: Sizes, stride: Sizes) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride

    def forward(self, x: Tensor) -> Tensor:
        x = pad_same(x, self.kernel, self.stride)
        for axis, (kernel, stride) in enumerate(zip(self.kernel, self.stride, strict=True), start=2):
            x = reduce(torch.maximum, x.unfold(axis, kernel, stride).unbind(-1))
        return x


class Unit(nn.Module):
    """Convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.conv3d = nn.Conv3d(inputs, outputs, kernel, stride, "same" if stride == 1 else 0, bias=False)
        self.bn: nn.Module = nn.BatchNorm3d(outputs, eps=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        if self.conv3d.padding != "same":  # which PyTorch has only for a stride of 1
            x = pad_same(x, self.conv3d.kernel_size, self.conv3d.stride)
        return self.bn(self.conv3d(x)).relu_()


class Mixed(nn.Module):
    def __init__(self, inputs: int, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.b0 = Unit(inputs, sizes[0])
        self.b1a, self.b1b = Unit(inputs, sizes[1]), Unit(sizes[1], sizes[2], kernel=3)
        self.b2a, self.b2b = Unit(inputs, sizes[3]), Unit(sizes[3], sizes[4], kernel=3)
        self.b3a, self.b3b = MaxPool((3, 3, 3), (1, 1, 1)), Unit(inputs, sizes[5])

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat(
            [self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))], dim=1
        )


class InceptionI3d(nn.Sequential):
    """Bytes (B, frames, 224, 224, 3) to (B, 1024), the input of the classifier averaged over the clip."""

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise([0.5] * 3, [0.5] * 3)
        self.Conv3d_1a_7x7 = Unit(3, 64, kernel=7, stride=2)
        self.pool_before_2b = MaxPool((1, 3, 3), (1, 2, 2))
        self.Conv3d_2b_1x1, self.Conv3d_2c_3x3 = Unit(64, 64), Unit(64, 192, kernel=3)
        inputs = 192
        for name, sizes in BLOCKS.items():
            if name in POOL_BEFORE:
                self.add_module(f"pool_before_{name}", MaxPool(*POOL_BEFORE[name]))
            self.add_module(f"Mixed_{name}", Mixed(inputs, sizes))
            inputs = sizes[0] + sizes[2] + sizes[4] + sizes[5]

    def forward(self, input: Tensor) -> Tensor:
        over_time = super().forward(input).float().mean(dim=(3, 4))  # (B, 1024, frames / 8)
        # The published head averages each pair of steps, and then its predictions.
        return (over_time[..., 1:] + over_time[..., :-1]).mean(dim=-1) / 2


class I3d(Extractor[I3dSettings]):
    def tower(self, role: str) -> Tower:
        return Tower(
            Pictures(self.settings.frames, SHORT_SIDE), crop_frames, self._network, cpu_batch=1, gpu_batch=8
        )

    def labeller(self, role: str) -> Labeller:
        """The Kinetics classifier. It is linear, so averaged features give the averaged logits."""
        weight, bias = self._load()[1].state_dict().values()

        def score(rows: NDArray[np.float32]) -> NDArray[np.float32]:
            return (torch.from_numpy(rows) @ weight.flatten(1).T + bias).softmax(dim=1).numpy()

        return Labeller(kinetics_actions(), score)

    def _network(self) -> nn.Module:
        return fold_norms(self._load()[0].eval())

    def _load(self) -> tuple[InceptionI3d, nn.Conv3d]:
        path, remedy = self.settings.weights_path(), self.settings.remedy
        network, classifier = InceptionI3d(), nn.Conv3d(WIDTH, CLASSES, 1)
        published = nn.ModuleDict(
            dict(network.named_children(), logits=nn.ModuleDict({"conv3d": classifier}))
        )
        load_exactly(published, read_checkpoint(path, remedy), path, remedy)
        return network, classifier


def crop_frames(frames: list[Image.Image]) -> NDArray[np.uint8]:
    """Scale and crop a row's frames as on Kinetics."""
    return np.stack([centre_square(frame, SHORT_SIDE, SIDE, Image.Resampling.BILINEAR) for frame in frames])
