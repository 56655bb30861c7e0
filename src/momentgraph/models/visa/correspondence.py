"""Reasoning between the video graph M and the language graph H.

Shapes: B queries, T segments, Nm video nodes, Nh language nodes, d width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.functional import masked_log_softmax, masked_mean, masked_softmax
from momentgraph.models.visa.layers import bilinear_scores, dot_scores
from momentgraph.tasks.grounding.batches import Nodes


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
        """q(z | M, H, Y), where the (B, Nm) mask marks the action and object nodes inside Y."""
        moment = self.posterior_moment(masked_mean(video.states, in_moment))
        # (m* . m_i)^T (W h_j) = m_i^T (m* . W h_j), and the sentence has fewer nodes.
        scores = dot_scores(video.states, moment[:, None] * self.posterior_words(words.states))
        return masked_log_softmax(scores, words.mask[:, None])


class Likelihood(nn.Module):
    """p(Y | M, H, z): segments read the joint graph, the sentence pools them, and an MLP gives the span."""

    def __init__(self, width: int, heads: int, dropout: float, uses_spread: bool) -> None:
        super().__init__()
        self.uses_spread = uses_spread
        self.joint = nn.Linear(2 * width, width)
        self.read, self.norm = nn.MultiheadAttention(width, heads, batch_first=True), nn.LayerNorm(width)
        self.to_query, self.to_key = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.regress = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def forward(
        self, segments: Nodes, times: Tensor, video: Nodes, words: Nodes, alignment: Tensor
    ) -> Tensor:
        """(B, 2) start and end. They and the segments' (B, T, 2) times are shares of the duration."""
        read = self._read_joint_graph(segments.states, video, words, alignment)
        informed = self.norm(segments.states + self.dropout(read))  # (B, T, d)
        sentence = masked_mean(words.states, words.mask)[:, None]
        weights = masked_softmax(
            bilinear_scores(self.to_query, sentence, self.to_key, informed), segments.mask[:, None]
        )
        # The MLP corrects the attended segments' own times. Without that path the attention gets no useful
        # gradient until the MLP reads time, nor the MLP until the attention works, and neither starts.
        attended = spread_span(weights, times) if self.uses_spread else (weights @ times)[:, 0]
        ends = (attended.logit(eps=0.02) + self.regress((weights @ informed)[:, 0])).sigmoid()
        return torch.stack([ends.amin(dim=1), ends.amax(dim=1)], dim=1)

    def _read_joint_graph(self, segments: Tensor, video: Nodes, words: Nodes, alignment: Tensor) -> Tensor:
        """`self.read` with keys and values from M^J = [M, z H] W_J, which is never formed.

        W_J is folded into their projections, and its second block meets the few words before z spreads them.
        """
        width, weight, bias = segments.shape[-1], self.read.in_proj_weight, self.read.in_proj_bias
        on_video, on_words = (weight[width:] @ self.joint.weight).chunk(2, dim=1)
        projected = functional.linear(video.states, on_video, weight[width:] @ self.joint.bias + bias[width:])
        projected = projected.baddbmm(alignment, words.states @ on_words.T)  # (B, Nm, 2 d)
        queries, keys, values = (
            part.unflatten(-1, (self.read.num_heads, -1)).transpose(1, 2)
            for part in (
                functional.linear(segments, weight[:width], bias[:width]),
                *projected.chunk(2, dim=-1),
            )
        )
        heads = functional.scaled_dot_product_attention(queries, keys, values, video.mask[:, None, None])
        return self.read.out_proj(heads.transpose(1, 2).flatten(2))


def spread_span(weights: Tensor, times: Tensor) -> Tensor:
    """(B, 2): the span whose uniform distribution has the mean and variance of the (B, 1, T) attention."""
    middles = times.mean(dim=-1, keepdim=True)
    centre = weights @ middles
    variance = weights @ ((middles - centre).square() + times.diff().square() / 12)
    half = (3 * variance).sqrt()
    return torch.cat([centre - half, centre + half], dim=-1)[:, 0]
