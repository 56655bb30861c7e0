"""Tensor functions that several models use: reductions that ignore padding, and a moving average."""

import torch
from torch import Tensor, nn


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis where the mask holds; all zeros where it holds nowhere."""
    return torch.where(mask, scores, torch.finfo(scores.dtype).min).softmax(dim=-1) * mask


def masked_log_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Log-softmax over the last axis where the mask holds, in float32."""
    # A finite floor, so that a padded column gives 0 * 0 in a divergence and not 0 * inf.
    return torch.where(mask, scores.float(), -1e9).log_softmax(dim=-1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of (B, N, ...) over N where the (B, N) mask holds; zero where it holds nowhere."""
    mask = mask.reshape(*mask.shape, *[1] * (values.ndim - 2))
    return torch.where(mask, values, 0).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, heads: int, mask: Tensor | None, dropout: float = 0
) -> Tensor:
    """Multi-head attention on projected (B, N, width) inputs, to the keys where the (B, N) mask holds."""
    queries, keys, values = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
    allowed = None if mask is None else mask[:, None, None]
    read = nn.functional.scaled_dot_product_attention(queries, keys, values, allowed, dropout)
    return read.transpose(1, 2).flatten(2)


def cross_entropies(logits: Tensor, targets: Tensor) -> Tensor:
    """(N, C) logits and (N,) class ids to (N,) losses. Deterministic CUDA refuses PyTorch's own NLLLoss."""
    return -logits.float().log_softmax(dim=1).gather(1, targets[:, None])[:, 0]


def smoothed(curves: Tensor, mask: Tensor, deviation: float) -> Tensor:
    """Average (B, T, C) curves over time with Gaussian weights, leaving out the padding."""
    reach = min(round(3 * deviation), mask.shape[1])
    kernel = (-0.5 * (torch.arange(-reach, reach + 1, device=mask.device) / deviation) ** 2).exp()
    rows = (nn.functional.pad(curves, (0, 1), value=1) * mask[..., None]).mT
    sums = (
        nn.functional.conv1d(rows.flatten(0, 1)[:, None], kernel[None, None], padding=reach).view_as(rows).mT
    )
    return sums[..., :-1] / sums[..., -1:].clamp(min=1e-6)


def offsets(mask: Tensor) -> Tensor:
    """(T, T): j - i, for the edge from segment j into segment i."""
    steps = torch.arange(mask.shape[1], device=mask.device)
    return steps - steps[:, None]


@torch.no_grad()
def update_average(average: nn.Module, online: nn.Module, decay: float | Tensor) -> None:
    """Move a network's weights towards another's: theta_T <- decay * theta_T + (1 - decay) * theta_O."""
    leaders, pace = dict(online.named_parameters()), 1 - decay
    for name, parameter in average.named_parameters():
        parameter.lerp_(leaders[name], pace)
