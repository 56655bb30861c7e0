"""HSCHG's heterogeneous hierarchical graph (section III-B).

Shapes: B clips, T segments, D width. Edges are (B, T, T) weights: clips are short, and one product with
such a matrix is much quicker than gathering each segment's neighbours.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from momentgraph.models.common.event_settings import HschgSettings
from momentgraph.models.common.masks import masked_softmax


class Nodes(NamedTuple):
    """One modality's nodes."""

    segments: Tensor  # (B, T, D)
    video: Tensor  # (B, D)


def offsets(real: Tensor) -> Tensor:
    """j - i, for the edge from segment j into segment i: (T, T)."""
    steps = torch.arange(real.shape[1], device=real.device)
    return steps - steps[:, None]


def cosines_between(own: Tensor, other: Tensor) -> Tensor:
    """Eq. 6: (B, T, T)."""
    lengths = own.norm(dim=-1)[:, :, None] * other.norm(dim=-1)[:, None]
    return (own @ other.mT) / lengths.clamp(min=1e-12)


def temporal_edges(real: Tensor, settings: HschgSettings) -> Tensor:
    """The undirected edges of eq. 3, before the threshold: (B, T, T)."""
    distances = offsets(real).abs()
    return real[:, None] & (distances > 0) & (distances <= settings.temporal_window)


def cross_edges(real: Tensor, settings: HschgSettings) -> Tensor:
    return real[:, None] & (offsets(real).abs() <= settings.alignment_radius)


def temporal_message(segments: Tensor, real: Tensor, settings: HschgSettings) -> Tensor:
    """Eq. 3 to 8, averaged over the undirected, forward and backward edges."""
    cosines, steps = cosines_between(segments, segments), offsets(real)
    passes = temporal_edges(real, settings) & (cosines >= settings.tau)
    edge_types = torch.stack([steps != 0, steps < 0, steps > 0])[:, None]  # (3, 1, T, T)
    return masked_softmax(cosines, passes & edge_types).mean(dim=0) @ segments


def cross_message(own: Tensor, other: Tensor, real: Tensor, settings: HschgSettings) -> Tensor:
    """Eq. 10 and 11."""
    cosines = cosines_between(own, other)
    steps = torch.where(cosines >= settings.tau_2, settings.w_2, settings.w_1) * (cosines >= settings.tau_1)
    return (masked_softmax(cosines, cross_edges(real, settings)) * steps) @ other


class Branch(nn.Module):
    """One modality's weights in one layer. A step that is switched off has none."""

    def __init__(self, width: int, cross_scale: float, settings: HschgSettings) -> None:
        super().__init__()
        self.settings, self.cross_scale = settings, cross_scale
        if settings.mdte:
            self.feed = nn.Sequential(
                nn.Linear(width, width, bias=False), nn.GELU(), nn.Linear(width, width, bias=False)
            )
        if settings.dtgm:
            self.gate = nn.Linear(2 * width, width, bias=False)
        if settings.bsc:
            self.context = nn.Linear(width, width, bias=False)
            self.pooling_score = nn.Linear(width, 1, bias=False)
            self.pooling = nn.Linear(width, width, bias=False)
            self.video_norm = nn.LayerNorm(width)
        self.segment_norm = nn.LayerNorm(width)

    def reason_in_time(self, segments: Tensor, real: Tensor) -> Tensor:
        """Multi-directional temporal edges (MDTE), eq. 9."""
        if not self.settings.mdte:
            return segments
        return self.segment_norm(segments + self.feed(temporal_message(segments, real, self.settings)))

    def gated_message(self, own: Tensor, other: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 12's gate and the message that it lets through, both (B, T, D)."""
        message = cross_message(own, other, real, self.settings)
        return self.gate(torch.cat([own.to(message.dtype), message], dim=-1)).sigmoid(), message

    def fuse(self, own: Tensor, other: Tensor, real: Tensor) -> Tensor:
        """The dual-threshold gating mechanism (DTGM), eq. 13."""
        if not self.settings.dtgm:
            return own
        gate, message = self.gated_message(own, other, real)
        return self.segment_norm(own.add(gate * message, alpha=self.cross_scale))

    def constrain(self, segments: Tensor, video: Tensor, context: Tensor, real: Tensor) -> Nodes:
        """Bidirectional semantic constraints (BSC): down by eq. 16 and 17, then up by eq. 18 and 19."""
        segments = self.segment_norm(segments + self.settings.gamma * context[:, None])
        weights = masked_softmax(self.pooling_score(segments)[..., 0], real)  # (B, T)
        pooled = (weights[:, None] @ segments)[:, 0]
        return Nodes(segments, self.video_norm(video + self.pooling(pooled)))


class GraphLayer(nn.Module):
    def __init__(self, width: int, cross_scale: float, settings: HschgSettings) -> None:
        super().__init__()
        self.settings = settings
        self.audio, self.visual = Branch(width, cross_scale, settings), Branch(width, cross_scale, settings)

    def reason_in_time(self, audio: Nodes, visual: Nodes, real: Tensor) -> tuple[Tensor, Tensor]:
        return self.audio.reason_in_time(audio.segments, real), self.visual.reason_in_time(
            visual.segments, real
        )

    def forward(self, audio: Nodes, visual: Nodes, real: Tensor) -> tuple[Nodes, Nodes]:
        heard, seen = self.reason_in_time(audio, visual, real)
        heard, seen = self.audio.fuse(heard, seen, real), self.visual.fuse(seen, heard, real)
        if not self.settings.bsc:
            return Nodes(heard, audio.video), Nodes(seen, visual.video)
        # Eq. 14 and 15 as printed: the audio matrix appears three times and the visual one once.
        of_audio, of_visual = self.audio.context(torch.stack([audio.video, visual.video]))
        return (
            self.audio.constrain(heard, audio.video, of_audio + of_visual, real),
            self.visual.constrain(seen, visual.video, self.visual.context(visual.video) + of_audio, real),
        )

    def edge_shares(self, audio: Nodes, visual: Nodes, real: Tensor) -> dict[str, Tensor]:
        """The share of this layer's edges that pass each threshold."""
        settings, shares = self.settings, {}

        def share(cosines: Tensor, edges: Tensor, threshold: float) -> Tensor:
            edges = edges & real[:, :, None]
            return (edges & (cosines >= threshold)).sum() / edges.sum().clamp(min=1)

        if settings.mdte:
            for name, nodes in (("audio", audio), ("visual", visual)):
                cosines = cosines_between(nodes.segments, nodes.segments)
                shares[f"{name}_tau"] = share(cosines, temporal_edges(real, settings), settings.tau)
        if settings.dtgm:
            cosines = cosines_between(*self.reason_in_time(audio, visual, real))
            for name, threshold in (("tau_1", settings.tau_1), ("tau_2", settings.tau_2)):
                shares[f"cross_{name}"] = share(cosines, cross_edges(real, settings), threshold)
        return shares
