"""HSCHG's losses (section III-C). Shapes: B clips, T segments, D width, C classes with background."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.events.graph import Nodes
from momentgraph.events.lorentz import entailment_cost
from momentgraph.training.masks import masked_mean

# Distances from the origin: the more general a concept, the nearer it lies and the wider its cone.
TEXT_RADIUS, VIDEO_RADIUS, SEGMENT_RADIUS = 0.5, 1.0, 1.5
MAXIMUM_DRIFT = 0.1


def segment_loss(logits: Tensor, targets: Tensor, real: Tensor) -> Tensor:
    """Eq. 24, over the (B, T) segments that are not padding."""
    losses = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    return (losses * real.flatten()).sum() / real.sum()


class Entailment(nn.Module):
    """Eq. 25 to 29. Clips without an event contribute zero, but count in the batch mean."""

    def __init__(self, width: int, curvature: float) -> None:
        super().__init__()
        self.curvature = curvature
        self.drift = nn.Parameter(torch.zeros(width, width))

    def tangent(self, features: Tensor, radius: float) -> Tensor:
        """Eq. 25's W, then a fixed length: at the length that LayerNorm leaves, no gradient survives.

        W is the identity plus a bounded drift. With no negative pairs, a free W would merge all directions.
        """
        drift = self.drift * (MAXIMUM_DRIFT / self.drift.norm().clamp(min=MAXIMUM_DRIFT))
        return radius * functional.normalize(features + features @ drift.T, dim=-1)

    def forward(
        self, modalities: list[Nodes], segment_text: Tensor, video_text: Tensor, in_event: Tensor
    ) -> tuple[Tensor, Tensor]:
        """L_in and L_cr, from (B, T, D) and (B, D) prompts and the (B, T) set T+ of eq. 28."""
        cost = partial(entailment_cost, curvature=self.curvature)
        segment_text, video_text = (
            self.tangent(segment_text, TEXT_RADIUS),
            self.tangent(video_text, TEXT_RADIUS),
        )
        intra, cross = [], []
        for nodes in modalities:
            segments, video = (
                self.tangent(nodes.segments, SEGMENT_RADIUS),
                self.tangent(nodes.video, VIDEO_RADIUS),
            )
            intra.append(masked_mean(cost(video[:, None], segments), in_event))
            cross.append(masked_mean(cost(segment_text, segments), in_event))
            cross.append(cost(video_text, video) * in_event.any(dim=1))
        return torch.stack(intra).sum(dim=0).mean(), torch.stack(cross).sum(dim=0).mean()
