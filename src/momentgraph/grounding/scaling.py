"""Fixed affine maps of the inputs, fitted on the training split.

A linear layer follows each, so they add nothing to what the model can express. They make it learn
sooner, and alike on extractors whose vectors differ in length and offset.
"""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

LEAST_VARIANCE = 1e-12


class Centring(nn.Module):
    """To zero mean and unit variance overall."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(()))

    def fit(self, videos: Iterable[NDArray[np.float32]]) -> None:
        moments = np.array([[rows.mean(axis=0), (rows**2).mean(axis=0)] for rows in videos], np.float64)
        mean, square = moments.mean(axis=0)
        self.mean.copy_(torch.from_numpy(mean))
        self.deviation.fill_(max(np.mean(square - mean**2), LEAST_VARIANCE) ** 0.5)

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.deviation


class Whitening(nn.Module):
    """Evens out the directions of word vectors, in which "red" and "blue" otherwise differ very little."""

    mean: Tensor
    matrix: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("matrix", torch.eye(width))

    def fit(self, vectors: NDArray[np.float32]) -> None:
        variances, axes = np.linalg.eigh(np.cov(vectors.T, bias=True))
        # The mean variance is added so that directions which only novel words use are not blown up.
        scales = (variances.clip(min=0) + max(variances.mean(), LEAST_VARIANCE)) ** -0.5
        self.mean.copy_(torch.from_numpy(vectors.mean(axis=0)))
        self.matrix.copy_(torch.from_numpy(axes * scales @ axes.T))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) @ self.matrix
