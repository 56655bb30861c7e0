"""Ranking spans by their expected hits, given a distribution over all spans.

Shapes: B queries, T segments, N spans, C candidates. Entry (i, j) of a (T, T) table runs from i to j.
"""

import torch
from torch import Tensor

from momentgraph.tasks.grounding.examples import SPANS_KEPT
from momentgraph.utils.intervals import HIT_IOU, iou

CANDIDATES = 128
REWARDED_IOUS = (0.5, 0.7)
SUPPRESSED_IOU = 0.3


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
