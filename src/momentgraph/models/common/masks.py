"""Reductions that ignore padding, and cross-entropy."""

import torch
from torch import Tensor


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis where the mask holds; all zeros where it holds nowhere."""
    return torch.where(mask, scores, torch.finfo(scores.dtype).min).softmax(dim=-1) * mask


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of (B, N, ...) over N where the (B, N) mask holds; zero where it holds nowhere."""
    mask = mask.reshape(*mask.shape, *[1] * (values.ndim - 2))
    return torch.where(mask, values, 0).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


def cross_entropies(logits: Tensor, targets: Tensor) -> Tensor:
    """(N, C) logits and (N,) class ids to (N,), in float32."""
    return -logits.float().log_softmax(dim=1).gather(1, targets[:, None])[:, 0]
