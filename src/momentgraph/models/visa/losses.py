"""The terms of VISA's evidence lower bound, and ASSL's.

Shapes: B queries, Nm video nodes, M of them masked, Nh language nodes, d width.
"""

import torch
from torch import Tensor
from torch.nn import functional

from momentgraph.models.common.functional import masked_log_softmax, masked_mean
from momentgraph.models.visa.layers import dot_scores
from momentgraph.tasks.grounding.batches import Nodes


def regression_errors(predicted: Tensor, true: Tensor, beta: float) -> Tensor:
    """Smooth L1 on the start plus the same on the end, for (..., 2) shares of the duration."""
    return functional.smooth_l1_loss(predicted, true, beta=beta, reduction="none").sum(dim=-1)


def alignment_divergence(log_posterior: Tensor, log_prior: Tensor, row_mask: Tensor) -> Tensor:
    """KL(q || p) of each row of two (B, Nm, Nh) alignments, averaged over the video nodes."""
    return masked_mean(_row_divergence(log_posterior, log_prior), row_mask).mean()


def _row_divergence(log_first: Tensor, log_second: Tensor) -> Tensor:
    return (log_first.exp() * (log_first - log_second)).sum(dim=-1)


def structure_divergence(online: Nodes, target: Tensor, masked: Tensor, temperature: float) -> Tensor:
    """L_SC: KL(sharpened P^T || P^O), for (B, Nm, d) states, averaged where the (B, Nm) mask holds.

    P_i is a softmax over node i's similarity to the graph's other nodes. Raising it to the power
    1 / temperature and normalising again is the same as dividing its logits.
    """
    # Only the masked rows are computed: (B, M, Nm) and not (B, Nm, Nm).
    counted, rows = masked.float().topk(max(int(masked.sum(dim=1).max()), 1), dim=1)
    others = online.mask[:, None] & (rows[..., None] != torch.arange(masked.shape[1], device=rows.device))

    def log_relations(states: Tensor, scale: float) -> Tensor:
        return masked_log_softmax(
            dot_scores(states.take_along_dim(rows[..., None], dim=1), states) / scale, others
        )

    divergences = _row_divergence(log_relations(target, temperature), log_relations(online.states, 1))
    return (divergences * counted).sum() / counted.sum().clamp(min=1)


def soft_margin(alignment: Tensor, row_mask: Tensor, margin: float, curve: float) -> Tensor:
    """(B,) eta* = eta (u^z - 1) / (u - 1), where z is the mean over video nodes of their best alignment."""
    overlap = masked_mean(alignment.amax(dim=-1), row_mask)
    return margin * (curve**overlap - 1) / (curve - 1)


def adaptation_loss(video: Nodes, words: Nodes, margins: Tensor, mismatched: Tensor) -> Tensor:
    """L_SA = [eta* - S(M, H) + S(M', H)]+ + [eta* - S(M, H) + S(M, H')]+, with S the mean nodes' cosine.

    Each hinge is averaged over the negatives that the symmetric (B, B) mask allows.
    """
    seen, said = (functional.normalize(masked_mean(*graph), dim=-1) for graph in (video, words))
    similarity = seen @ said.T  # (videos, sentences)
    slack = (margins - similarity.diagonal())[:, None]
    return masked_mean((slack + similarity.T).relu() + (slack + similarity).relu(), mismatched).mean()
