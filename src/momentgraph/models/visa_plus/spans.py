"""Distributions over spans of segments: the one to learn, and what is read off a predicted one.

Shapes: B queries, T segments. Entry (i, j) of a (T, T) table runs from i to j.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.utils.intervals import iou

IOU_TEMPERATURE = 0.05


def span_targets(times: NDArray[np.float64], true: NDArray[np.float64]) -> NDArray[np.float32]:
    """A (T, T) softmax of each span's IoU with its nearest true one."""
    first, last = np.triu_indices(len(times))
    ious = iou(np.column_stack([times[first, 0], times[last, 1]]), true[:, None]).max(axis=0)
    chances = np.zeros((len(times), len(times)), np.float32)
    chances[first, last] = np.exp((ious - ious.max()) / IOU_TEMPERATURE)
    return chances / chances.sum()


def segment_weights(chances: Tensor) -> Tensor:
    """(B, T, T) to (B, T): a curve times these sums to the expected value of its mean over the span."""
    steps = torch.arange(chances.shape[1], device=chances.device)
    per_segment = chances / (steps - steps[:, None] + 1).clamp(min=1)
    # A segment is in the spans that start at or before it, less those that have ended.
    reached = (steps[:, None] <= steps).float()
    return per_segment.sum(dim=2) @ reached - per_segment.sum(dim=1) @ reached.triu(1)
