"""Reasoning between the video graph M and the language graph H.

Shapes: B queries, Nm video nodes, Nh language nodes, d width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.functional import masked_log_softmax, masked_mean, masked_softmax
from momentgraph.models.visa.layers import bilinear_scores, dot_scores
from momentgraph.tasks.grounding.batches import Nodes

POSTERIOR_SHARE = 0.25  # of the training queries


class CrossGraphConvolution(nn.Module):
    """Moves each node towards the other graph's nodes of its own level, as far as its gate allows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_query, self.to_key = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, width)

    def forward(self, own: Nodes, other: Nodes) -> Nodes:
        scores = bilinear_scores(self.to_query, own.states, self.to_key, other.states)
        gathered = masked_softmax(scores, other.mask[:, None]) @ other.states
        gate = self.gate(own.states).sigmoid() * other.mask.any(dim=1)[:, None, None]
        return Nodes(own.states.lerp(gathered.type_as(own.states), gate.type_as(own.states)), own.mask)


class Correspondence(nn.Module):
    """The latent alignment z, (B, Nm, Nh), as log-probabilities over each row."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.prior_video, self.prior_words, self.posterior_moment, self.posterior_words = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )

    def prior(self, video: Nodes, words: Nodes) -> Tensor:
        """p(z | M, H)."""
        scores = bilinear_scores(self.prior_video, video.states, self.prior_words, words.states)
        return masked_log_softmax(scores, words.mask[:, None])

    def posterior(self, video: Nodes, words: Nodes, in_moment: Tensor) -> Tensor:
        """q(z | M, H, Y), where the (B, Nm) mask marks the nodes inside Y."""
        moment = self.posterior_moment(masked_mean(video.states, in_moment))
        # (m* . m_i)^T (W h_j) = m_i^T (m* . W h_j), and the sentence has fewer nodes.
        scores = dot_scores(video.states, moment[:, None] * self.posterior_words(words.states))
        return masked_log_softmax(scores, words.mask[:, None])

    def for_training(self, prior: Tensor, posterior: Tensor) -> Tensor:
        """The z on which the likelihood is trained."""
        return posterior


class PartialCorrespondence(Correspondence):
    """z with a last column for "matches nothing", (B, Nm, Nh + 1), where nodes outside the moment belong.

    The posterior knows which nodes those are, so the prior can only near it by finding the moment.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.unmatched = nn.Linear(width, 1)

    def prior(self, video: Nodes, words: Nodes) -> Tensor:
        scores = bilinear_scores(self.prior_video, video.states, self.prior_words, words.states)
        columns = functional.pad(words.mask, (0, 1), value=True)
        return masked_log_softmax(torch.cat([scores, self.unmatched(video.states)], dim=-1), columns[:, None])

    def posterior(self, video: Nodes, words: Nodes, in_moment: Tensor) -> Tensor:
        """Inside Y, the prior's scores plus a term in m*, over the language nodes alone."""
        moment = self.posterior_moment(masked_mean(video.states, in_moment))
        keys = self.prior_words(words.states) @ self.prior_video.weight
        scores = dot_scores(video.states, keys + moment[:, None] * self.posterior_words(words.states))
        columns = torch.cat([in_moment[..., None] & words.mask[:, None], ~in_moment[..., None]], dim=-1)
        return masked_log_softmax(functional.pad(scores, (0, 1)), columns)

    def for_training(self, prior: Tensor, posterior: Tensor) -> Tensor:
        """Mostly the prior. The posterior gives the moment's ends away, and at test time it is not there."""
        return posterior.where(torch.rand(len(prior), 1, 1, device=prior.device) < POSTERIOR_SHARE, prior)
