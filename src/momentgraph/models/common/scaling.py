"""Fixed affine maps of the inputs, fitted on the training split.

A linear layer follows each, so they add nothing to what the model can express. They make it learn
sooner, and alike on extractors whose vectors differ in length and offset.
"""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

LEAST_VARIANCE = 1e-12
LEAST_SPREAD = 5e-3  # of unit vectors and cosines: what tiny training data never vary is not blown up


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


class DirectionWhitening(Whitening):
    """Of unit vectors. Else a label of one word and a phrase of five differ mainly by their length."""

    def fit(self, vectors: NDArray[np.float32]) -> None:
        super().fit(functional.normalize(torch.from_numpy(vectors)).numpy())

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(functional.normalize(x, dim=-1))


class Principal(nn.Module):
    """Onto the few directions that vary most, at unit variance overall. Few inputs are slow to overfit."""

    mean: Tensor
    axes: Tensor

    def __init__(self, width: int, most: int) -> None:
        super().__init__()
        self.width = min(width, most)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("axes", torch.eye(width, self.width))

    def fit(self, vectors: NDArray[np.float32]) -> None:
        variances, axes = np.linalg.eigh(np.cov(vectors.T, bias=True))
        deviation = max(variances[-self.width :].mean(), LEAST_SPREAD**2) ** 0.5
        self.mean.copy_(torch.from_numpy(vectors.mean(axis=0)))
        self.axes.copy_(torch.from_numpy(axes[:, -self.width :] / deviation))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.axes - self.mean @ self.axes


class Standardising(nn.Module):
    """Each channel to zero mean and unit variance."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def fit(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(dim=0))
        self.deviation.copy_(rows.std(dim=0, correction=0).clamp(min=LEAST_SPREAD))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.deviation
