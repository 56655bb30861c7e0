"""The likelihood p(Y | M, H, z), in two forms. Times and spans are shares of the duration.

Shapes: B queries, T segments, Nm video nodes, Nh language nodes, d width.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.dropout import Dropout
from momentgraph.models.common.functional import attend, masked_log_softmax, masked_mean, masked_softmax
from momentgraph.models.visa.layers import bilinear_scores
from momentgraph.models.visa.losses import regression_errors
from momentgraph.tasks.grounding.batches import Nodes
from momentgraph.utils.intervals import iou

DILATIONS = (1, 2, 4)
REACH_SEGMENTS = 4  # the unit of a segment's distances to the moment's ends
REGRESSION_WEIGHT = 5.0  # errors are a tenth or so, and the attention's loss is several nats


class Graphs(NamedTuple):
    """Both graphs after cross-graph convolution. Nodes run events first, then actions, then objects."""

    segments: Nodes  # (B, T, d)
    times: Tensor  # (B, T, 2)
    video: Nodes  # (B, Nm, d)
    words: Nodes  # (B, Nh, d)


class VotingLikelihood(nn.Module):
    """Each segment regresses the span from what z pairs its nodes with. An attention weighs the votes."""

    def __init__(self, width: int, dropout: float, event_nodes: int, slots: Sequence[int]) -> None:
        super().__init__()
        self.event_nodes, self.slots = event_nodes, slots
        self.to_value, self.unmatched = nn.Linear(width, width, bias=False), nn.Parameter(torch.randn(width))
        self.joint = nn.Linear((2 + 2 * len(slots)) * width, width)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding=n, dilation=n) for n in DILATIONS
        )
        self.norms, self.dropout = nn.ModuleList(nn.LayerNorm(width) for _ in DILATIONS), Dropout(dropout)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3))

    def losses(self, graphs: Graphs, alignment: Tensor, true: Tensor, beta: float) -> dict[str, Tensor]:
        """The attention should be even over the moment, and the segments there should vote for it."""
        (votes, attention), (start, end) = self.vote(graphs, alignment), graphs.times.unbind(dim=-1)
        inside = functional.normalize((end.minimum(true[:, 1:]) - start.maximum(true[:, :1])).relu(), p=1)
        errors = regression_errors(votes, true[:, None].expand_as(votes), beta)
        return {
            "regression": REGRESSION_WEIGHT * (inside * errors).sum(dim=1).mean(),
            "attention": -(inside * attention).sum(dim=1).mean(),
        }

    def forward(self, graphs: Graphs, alignment: Tensor) -> Tensor:
        """(B, 2): the vote with the highest expected IoU. A mean could fall between two likely moments."""
        votes, attention = self.vote(graphs, alignment)
        votes = votes.clamp(0, 1)
        expected = (iou(votes[:, :, None], votes[:, None]) * attention.exp()[:, None]).sum(dim=-1)
        best = expected.where(graphs.segments.mask, -1).argmax(dim=1)
        return votes.take_along_dim(best[:, None, None], dim=1)[:, 0]

    def vote(self, graphs: Graphs, alignment: Tensor) -> tuple[Tensor, Tensor]:
        """Each segment's (B, T, 2) span, and the (B, T) logarithm of the attention."""
        x, mask, times = self._fuse(graphs, alignment), graphs.segments.mask, graphs.times
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            x = x + self.dropout(convolution((norm(x) * mask[..., None]).mT).mT.relu())
        scores, before, after = self.head(x).float().unbind(dim=-1)
        reach = torch.stack([-functional.softplus(before), functional.softplus(after)], dim=-1)
        votes = times.mean(dim=-1, keepdim=True) + REACH_SEGMENTS * times[:, :1].diff() * reach
        return votes, masked_log_softmax(scores, mask)

    def _fuse(self, graphs: Graphs, alignment: Tensor) -> Tensor:
        """(B, T, d), from the products of (z - u) H with each segment and with its nodes.

        Taking away the uniform row u leaves the sentence no way to the output but what z chooses from it.
        """
        segments, video, words = graphs.segments.states, graphs.video, graphs.words
        values = torch.cat([self.to_value(words.states), self.unmatched.expand(len(segments), 1, -1)], dim=1)
        values = values - masked_mean(values, functional.pad(words.mask, (0, 1), value=True))[:, None]
        paired = (alignment * video.mask[..., None]) @ values  # (B, Nm, d)
        sizes = [self.event_nodes, *(segments.shape[1] * count for count in self.slots)]
        events, *levels = (paired * video.states).split(sizes, dim=1)

        def by_segment(nodes: Tensor) -> Tensor:
            return nodes.unflatten(1, (segments.shape[1], -1)).mean(dim=2)

        parts = [segments, events.mean(dim=1, keepdim=True).expand_as(segments), *map(by_segment, levels)]
        parts += [segments * by_segment(level) for level in paired.split(sizes, dim=1)[1:]]
        return self.joint(torch.cat(parts, dim=-1))


class PooledLikelihood(nn.Module):
    """Segments read the joint graph, the sentence pools them, and an MLP gives the span."""

    def __init__(self, width: int, heads: int, dropout: float, uses_spread: bool) -> None:
        super().__init__()
        self.uses_spread = uses_spread
        self.joint = nn.Linear(2 * width, width)
        self.read, self.norm = nn.MultiheadAttention(width, heads, batch_first=True), nn.LayerNorm(width)
        self.to_query, self.to_key = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.dropout = Dropout(dropout)
        self.regress = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def losses(self, graphs: Graphs, alignment: Tensor, true: Tensor, beta: float) -> dict[str, Tensor]:
        return {"regression": regression_errors(self(graphs, alignment), true, beta).mean()}

    def forward(self, graphs: Graphs, alignment: Tensor) -> Tensor:
        """(B, 2) start and end."""
        segments, times, video, words = graphs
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
        queries = functional.linear(segments, weight[:width], bias[:width])
        keys, values = projected.chunk(2, dim=-1)
        return self.read.out_proj(attend(queries, keys, values, self.read.num_heads, video.mask))


def spread_span(weights: Tensor, times: Tensor) -> Tensor:
    """(B, 2): the span whose uniform distribution has the mean and variance of the (B, 1, T) attention."""
    middles = times.mean(dim=-1, keepdim=True)
    centre = weights @ middles
    variance = weights @ ((middles - centre).square() + times.diff().square() / 12)
    half = (3 * variance).sqrt()
    return torch.cat([centre - half, centre + half], dim=-1)[:, 0]
