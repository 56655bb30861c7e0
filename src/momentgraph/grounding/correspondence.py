"""Reasoning between the video graph M and the language graph H.

Shapes: B queries, T segments, Nm video nodes, Nh language nodes, d width.
"""

import torch
from torch import Tensor, nn

from momentgraph.grounding.layers import Nodes, attend, dot_scores
from momentgraph.training.masks import masked_mean, masked_softmax


class CrossGraphConvolution(nn.Module):
    """Moves each node towards the other graph's nodes of its own level, as far as its gate allows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask, self.offer = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, width)

    def forward(self, own: Nodes, other: Nodes) -> Nodes:
        gathered = attend(self.ask(own.states), self.offer(other.states), other.states, other.real[:, None])
        gate = self.gate(own.states).sigmoid() * other.real.any(dim=1)[:, None, None]
        return Nodes(own.states.lerp(gathered, gate), own.real)


class Correspondence(nn.Module):
    """The latent alignment z, (B, Nm, Nh), as log-probabilities over each row."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.prior_video, self.prior_words, self.posterior_moment, self.posterior_words = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )

    def prior(self, video: Nodes, words: Nodes) -> Tensor:
        """p(z | M, H)."""
        return _log_rows(self.prior_video(video.states), self.prior_words(words.states), words.real)

    def posterior(self, video: Nodes, words: Nodes, in_moment: Tensor) -> Tensor:
        """q(z | M, H, Y), where the (B, Nm) mask marks the action and object nodes inside Y."""
        moment = self.posterior_moment(masked_mean(video.states, in_moment))
        return _log_rows(moment[:, None] * video.states, self.posterior_words(words.states), words.real)


def _log_rows(rows: Tensor, columns: Tensor, real_columns: Tensor) -> Tensor:
    # A finite floor, so that padded columns give 0 * 0 in the divergence and not 0 * inf.
    return torch.where(real_columns[:, None], dot_scores(rows, columns), -1e9).log_softmax(dim=-1)


class Likelihood(nn.Module):
    """p(Y | M, H, z): segments read the joint graph, the sentence pools them, and an MLP gives the span."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.joint = nn.Linear(2 * width, width)
        self.read, self.norm = nn.MultiheadAttention(width, heads, batch_first=True), nn.LayerNorm(width)
        self.ask, self.offer = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.regress = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def forward(
        self, segments: Nodes, times: Tensor, video: Nodes, words: Nodes, alignment: Tensor
    ) -> Tensor:
        """(B, 2) start and end. They and the segments' (B, T, 2) times are shares of the duration."""
        joint = self.joint(torch.cat([video.states, alignment @ words.states], dim=-1))  # (B, Nm, d)
        read, _ = self.read(segments.states, joint, joint, key_padding_mask=~video.real)
        informed = self.norm(segments.states + self.dropout(read))  # (B, T, d)
        sentence = self.ask(masked_mean(words.states, words.real))[:, None]
        weights = masked_softmax(dot_scores(sentence, self.offer(informed)), segments.real[:, None])
        # The MLP corrects the attended segments' own times. Without that path the attention gets no useful
        # gradient until the MLP reads time, nor the MLP until the attention works, and neither starts.
        attended_time = (weights @ times)[:, 0].logit(eps=0.02)
        ends = (attended_time + self.regress((weights @ informed)[:, 0])).sigmoid()
        return torch.stack([ends.amin(dim=1), ends.amax(dim=1)], dim=1)
