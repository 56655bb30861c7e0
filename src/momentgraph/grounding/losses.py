"""The two terms of VISA's evidence lower bound. Shapes: B queries, Nm video nodes, Nh language nodes."""

from torch import Tensor
from torch.nn import functional

from momentgraph.training.masks import masked_mean


def regression_loss(predicted: Tensor, true: Tensor, beta: float) -> Tensor:
    """Smooth L1 on the start plus the same on the end, for (B, 2) shares of the duration."""
    return functional.smooth_l1_loss(predicted, true, beta=beta, reduction="none").sum(dim=1).mean()


def alignment_divergence(log_posterior: Tensor, log_prior: Tensor, real_rows: Tensor) -> Tensor:
    """KL(q || p) of each row of two (B, Nm, Nh) alignments, averaged over the real video nodes."""
    rows = (log_posterior.exp() * (log_posterior - log_prior)).sum(dim=-1)
    return masked_mean(rows, real_rows).mean()
