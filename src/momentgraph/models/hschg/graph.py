"""HSCHG's heterogeneous hierarchical graph (section III-B).

Shapes: B clips, T segments, D width. Edges are (B, T, T) weights: clips are short, and one product with
such a matrix is much quicker than gathering each segment's neighbours.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from momentgraph.models.common.functional import masked_softmax, offsets
from momentgraph.models.hschg.settings import HschgSettings


class ModalityNodes(NamedTuple):
    """One modality's nodes."""

    segments: Tensor  # (B, T, D)
    video: Tensor  # (B, D)


def cosines_between(own: Tensor, other: Tensor) -> Tensor:
    """Eq. 6: (B, T, T)."""
    lengths = own.norm(dim=-1)[:, :, None] * other.norm(dim=-1)[:, None]
    return (own @ other.mT) / lengths.clamp(min=1e-12)


def temporal_edges(mask: Tensor, settings: HschgSettings) -> Tensor:
    """The undirected edges of eq. 3, before the threshold: (B, T, T)."""
    distances = offsets(mask).abs()
    return mask[:, None] & (distances > 0) & (distances <= settings.temporal_window)


def cross_edges(mask: Tensor, settings: HschgSettings) -> Tensor:
    return mask[:, None] & (offsets(mask).abs() <= settings.alignment_radius)


def temporal_message(segments: Tensor, mask: Tensor, settings: HschgSettings) -> Tensor:
    """Eq. 3 to 8, averaged over the undirected, forward and backward edges."""
    cosines, steps = cosines_between(segments, segments), offsets(mask)
    passes = temporal_edges(mask, settings) & (cosines >= settings.tau)
    edge_types = torch.stack([steps != 0, steps < 0, steps > 0])[:, None]  # (3, 1, T, T)
    return masked_softmax(cosines, passes & edge_types).mean(dim=0) @ segments


def cross_message(own: Tensor, other: Tensor, mask: Tensor, settings: HschgSettings) -> Tensor:
    """Eq. 10 and 11."""
    cosines = cosines_between(own, other)
    steps = torch.where(cosines >= settings.tau_2, settings.w_2, settings.w_1) * (cosines >= settings.tau_1)
    return (masked_softmax(cosines, cross_edges(mask, settings)) * steps) @ other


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
        # Random messages would turn the segments away from the prompts, and only seen classes would recover.
        for name, weight in self.named_parameters():
            if settings.zero_start and name in ("feed.2.weight", "context.weight", "pooling.weight"):
                nn.init.zeros_(weight)

    def reason_in_time(self, segments: Tensor, mask: Tensor) -> Tensor:
        """Multi-directional temporal edges (MDTE), eq. 9."""
        if not self.settings.mdte:
            return segments
        return self.segment_norm(segments + self.feed(temporal_message(segments, mask, self.settings)))

    def gated_message(self, own: Tensor, other: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 12's gate and the message that it lets through, both (B, T, D)."""
        message = cross_message(own, other, mask, self.settings)
        return self.gate(torch.cat([own.to(message.dtype), message], dim=-1)).sigmoid(), message

    def fuse(self, own: Tensor, other: Tensor, mask: Tensor) -> Tensor:
        """The dual-threshold gating mechanism (DTGM), eq. 13."""
        if not self.settings.dtgm:
            return own
        gate, message = self.gated_message(own, other, mask)
        return self.segment_norm(own.add(gate * message, alpha=self.cross_scale))

    def constrain(self, segments: Tensor, video: Tensor, context: Tensor, mask: Tensor) -> ModalityNodes:
        """Bidirectional semantic constraints (BSC): down by eq. 16 and 17, then up by eq. 18 and 19."""
        segments = self.segment_norm(segments + self.settings.gamma * context[:, None])
        weights = masked_softmax(self.pooling_score(segments)[..., 0], mask)  # (B, T)
        pooled = (weights[:, None] @ segments)[:, 0]
        return ModalityNodes(segments, self.video_norm(video + self.pooling(pooled)))


class GraphLayer(nn.Module):
    def __init__(self, width: int, cross_scale: float, settings: HschgSettings) -> None:
        super().__init__()
        self.settings = settings
        self.audio, self.visual = Branch(width, cross_scale, settings), Branch(width, cross_scale, settings)

    def reason_in_time(
        self, audio: ModalityNodes, visual: ModalityNodes, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.audio.reason_in_time(audio.segments, mask), self.visual.reason_in_time(
            visual.segments, mask
        )

    def forward(
        self, audio: ModalityNodes, visual: ModalityNodes, mask: Tensor
    ) -> tuple[ModalityNodes, ModalityNodes]:
        heard, seen = self.reason_in_time(audio, visual, mask)
        heard, seen = self.audio.fuse(heard, seen, mask), self.visual.fuse(seen, heard, mask)
        if not self.settings.bsc:
            return ModalityNodes(heard, audio.video), ModalityNodes(seen, visual.video)
        # Eq. 14 and 15 as printed: the audio matrix appears three times and the visual one once.
        of_audio, of_visual = self.audio.context(torch.stack([audio.video, visual.video]))
        return (
            self.audio.constrain(heard, audio.video, of_audio + of_visual, mask),
            self.visual.constrain(seen, visual.video, self.visual.context(visual.video) + of_audio, mask),
        )

    def edge_shares(self, audio: ModalityNodes, visual: ModalityNodes, mask: Tensor) -> dict[str, Tensor]:
        """The share of this layer's edges that pass each threshold."""
        settings, shares = self.settings, {}

        def share(cosines: Tensor, edges: Tensor, threshold: float) -> Tensor:
            edges = edges & mask[:, :, None]
            return (edges & (cosines >= threshold)).sum() / edges.sum().clamp(min=1)

        if settings.mdte:
            for name, nodes in (("audio", audio), ("visual", visual)):
                cosines = cosines_between(nodes.segments, nodes.segments)
                shares[f"{name}_tau"] = share(cosines, temporal_edges(mask, settings), settings.tau)
        if settings.dtgm:
            cosines = cosines_between(*self.reason_in_time(audio, visual, mask))
            for name, threshold in (("tau_1", settings.tau_1), ("tau_2", settings.tau_2)):
                shares[f"cross_{name}"] = share(cosines, cross_edges(mask, settings), threshold)
        return shares
