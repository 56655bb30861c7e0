"""Distributions over spans of segments: the one to learn, and what is read off a predicted one.

Shapes: B queries, T segments, N spans, C candidates. Entry (i, j) of a (T, T) table runs from i to j.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.tasks.grounding.examples import SPANS_KEPT
from momentgraph.utils.intervals import HIT_IOU, iou

IOU_TEMPERATURE = 0.05
CANDIDATES = 128
REWARDED_IOUS = (0.5, 0.7)
SUPPRESSED_IOU = 0.3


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


def rank_spans(chances: Tensor, count: int = SPANS_KEPT) -> tuple[Tensor, Tensor]:
    """The (B, count, 2) first and last segments, and the chance that each is a hit; zero once none is left.

    `chances` is (B, T, T). Each round takes the span with the most expected hits and IoU among the likeliest
    that are left, which beats the single likeliest where the ends are unsure. It then drops those near it.
    """
    first, last = torch.triu_indices(*chances.shape[1:], device=chances.device)
    spans, left = torch.stack([first, last + 1], dim=-1).float(), chances[:, first, last]  # (N, 2), (B, N)
    picks, hits = [], []
    for _ in range(count):
        weights, rows = left.topk(min(CANDIDATES, len(spans)), dim=1)
        ious = iou(spans[rows][:, :, None], spans[rows][:, None])  # (B, C, C)
        rewards = sum((ious >= threshold).float() for threshold in REWARDED_IOUS) + ious
        expected = (rewards * weights[:, None]).sum(dim=-1) * (weights > 0)
        pick = rows.take_along_dim(expected.argmax(dim=1, keepdim=True), dim=1)[:, 0]
        overlap = iou(spans[pick][:, None], spans)  # (B, N)
        picks.append(pick)
        hits.append((left * (overlap >= HIT_IOU)).sum(dim=1))
        left = left * (overlap <= SUPPRESSED_IOU)
    chosen = torch.stack(picks, dim=1)
    return torch.stack([first[chosen], last[chosen]], dim=-1), torch.stack(hits, dim=1)
