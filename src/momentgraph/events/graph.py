"""HSCHG's heterogeneous hierarchical graph (section III-B).

Shapes: B clips, T segments, D width, N neighbours. Edges join nearby segments only, so each segment
gathers its N neighbours and no T x T matrix is built.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.events.settings import HschgSettings
from momentgraph.training.masks import masked_softmax


class Nodes(NamedTuple):
    """One modality's nodes."""

    segments: Tensor  # (B, T, D)
    video: Tensor  # (B, D)


def neighbours(x: Tensor, radius: int) -> Tensor:
    """(B, T, ...) to (B, T, 2 * radius + 1, ...): the rows from t - radius to t + radius, zero outside."""
    margin = x.new_zeros(len(x), radius, *x.shape[2:])
    padded = torch.cat([margin, x, margin], dim=1)
    return torch.stack([padded[:, first : first + x.shape[1]] for first in range(2 * radius + 1)], dim=2)


def neighbour_cosines(own: Tensor, other: Tensor, radius: int) -> Tensor:
    """Eq. 6, between each of `own`'s segments and `other`'s around it: (B, T, N)."""
    nearby = neighbours(functional.normalize(other, dim=-1), radius)
    return (functional.normalize(own, dim=-1)[:, :, None] * nearby).sum(dim=-1)


def gather(weights: Tensor, segments: Tensor) -> Tensor:
    """The sum of each segment's neighbours under (B, T, N) weights."""
    return (weights[..., None] * neighbours(segments, weights.shape[-1] // 2)).sum(dim=2)


def temporal_message(segments: Tensor, real: Tensor, settings: HschgSettings) -> Tensor:
    """Eq. 3 to 8, averaged over the undirected, forward and backward edges."""
    window = settings.temporal_window
    cosines = neighbour_cosines(segments, segments, window)
    passes = neighbours(real, window) & (cosines >= settings.tau)
    offsets = torch.arange(-window, window + 1, device=segments.device)
    edge_types = torch.stack([offsets != 0, offsets < 0, offsets > 0])[:, None, None]  # (3, 1, 1, N)
    return gather(masked_softmax(cosines, passes & edge_types).mean(dim=0), segments)


def cross_message(own: Tensor, other: Tensor, real: Tensor, settings: HschgSettings) -> Tensor:
    """Eq. 10 and 11."""
    cosines = neighbour_cosines(own, other, settings.alignment_radius)
    steps = torch.where(cosines >= settings.tau_2, settings.w_2, settings.w_1) * (cosines >= settings.tau_1)
    return gather(masked_softmax(cosines, neighbours(real, settings.alignment_radius)) * steps, other)


class Branch(nn.Module):
    """One modality's weights in one layer."""

    def __init__(self, width: int, cross_scale: float, settings: HschgSettings) -> None:
        super().__init__()
        self.settings, self.cross_scale = settings, cross_scale
        self.feed = nn.Sequential(
            nn.Linear(width, width, bias=False), nn.GELU(), nn.Linear(width, width, bias=False)
        )
        self.gate = nn.Linear(2 * width, width, bias=False)
        self.context = nn.Linear(width, width, bias=False)
        self.pooling_score = nn.Linear(width, 1, bias=False)
        self.pooling = nn.Linear(width, width, bias=False)
        self.segment_norm, self.video_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def reason_in_time(self, segments: Tensor, real: Tensor) -> Tensor:
        """Multi-directional temporal edges, eq. 9."""
        return self.segment_norm(segments + self.feed(temporal_message(segments, real, self.settings)))

    def fuse(self, own: Tensor, other: Tensor, real: Tensor) -> Tensor:
        """Dual-threshold gating, eq. 12 and 13."""
        message = cross_message(own, other, real, self.settings)
        gate = self.gate(torch.cat([own, message], dim=-1)).sigmoid()
        return self.segment_norm(own + self.cross_scale * gate * message)

    def constrain(self, segments: Tensor, video: Tensor, context: Tensor, real: Tensor) -> Nodes:
        """Bidirectional semantic constraints: down by eq. 16 and 17, then up by eq. 18 and 19."""
        segments = self.segment_norm(segments + self.settings.gamma * context[:, None])
        weights = masked_softmax(self.pooling_score(segments)[..., 0], real)  # (B, T)
        pooled = (weights[..., None] * segments).sum(dim=1)
        return Nodes(segments, self.video_norm(video + self.pooling(pooled)))


class GraphLayer(nn.Module):
    def __init__(self, width: int, cross_scale: float, settings: HschgSettings) -> None:
        super().__init__()
        self.audio, self.visual = Branch(width, cross_scale, settings), Branch(width, cross_scale, settings)

    def forward(self, audio: Nodes, visual: Nodes, real: Tensor) -> tuple[Nodes, Nodes]:
        heard = self.audio.reason_in_time(audio.segments, real)
        seen = self.visual.reason_in_time(visual.segments, real)
        heard, seen = self.audio.fuse(heard, seen, real), self.visual.fuse(seen, heard, real)
        # Eq. 14 and 15 as printed: the audio matrix appears three times and the visual one once.
        audio_context = self.audio.context(audio.video + visual.video)
        visual_context = self.visual.context(visual.video) + self.audio.context(audio.video)
        return (
            self.audio.constrain(heard, audio.video, audio_context, real),
            self.visual.constrain(seen, visual.video, visual_context, real),
        )
