"""HSCHG's entailment losses (section III-C). Shapes: B clips, T segments, D width."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.hschg.graph import ModalityNodes
from momentgraph.models.hschg.lorentz import entailment_cost
from momentgraph.models.hschg.settings import HschgSettings
from momentgraph.utils.devices import to_device

# Distances from the origin: the more general a concept, the nearer it lies and the wider its cone.
TEXT_RADIUS, VIDEO_RADIUS, SEGMENT_RADIUS = 0.5, 1.0, 1.5
MAXIMUM_DRIFT = 0.1


def cosine_cost(parent: Tensor, child: Tensor) -> Tensor:
    """The control for eq. 26: a pull on direction, with no geometry."""
    return 1 - functional.cosine_similarity(parent, child, dim=-1)


class Entailment(nn.Module):
    """Eq. 25 to 29. Clips without an event contribute zero, but count in the batch mean."""

    def __init__(self, width: int, settings: HschgSettings) -> None:
        super().__init__()
        cone_cost = partial(entailment_cost, curvature=settings.curvature)
        self.cost = cone_cost if settings.penalty == "cone" else cosine_cost
        is_used = settings.intra_entailment + settings.cross_entailment > 0
        self.drift = nn.Parameter(torch.zeros(width, width), requires_grad=is_used)

    def directions(self, *groups: Tensor) -> list[Tensor]:
        """Eq. 25's W on each (..., D) group, as unit vectors: at LayerNorm's length, no gradient survives.

        W is the identity plus a bounded drift. With no negative pairs, a free W would merge all directions.
        """
        rows = torch.cat([group.flatten(end_dim=-2) for group in groups])
        bound = MAXIMUM_DRIFT / self.drift.norm().clamp(min=MAXIMUM_DRIFT)
        moved = functional.normalize(rows + bound * functional.linear(rows, self.drift), dim=-1)
        parts = moved.split([group[..., 0].numel() for group in groups])
        return [part.view_as(group) for part, group in zip(parts, groups, strict=True)]

    def forward(
        self, modalities: list[ModalityNodes], segment_text: Tensor, video_text: Tensor, in_event: Tensor
    ) -> tuple[Tensor, Tensor]:
        """L_in and L_cr, from (B, T, D) and (B, D) prompts and the (B, T) set T+ of eq. 28.

        T+ comes on the host, since listing its members on a GPU would wait for every queued kernel.
        """
        # Only the S segments of T+ count, and each with its share of its clip's mean.
        clips, steps = to_device(in_event.nonzero(), video_text.device).unbind(dim=1)
        in_event = to_device(in_event, video_text.device)
        shares = 1 / in_event.sum(dim=1)[clips]  # (S,)
        segment_text, video_text, segments, videos = self.directions(
            segment_text[clips, steps],
            video_text,
            torch.stack([nodes.segments[clips, steps] for nodes in modalities]),  # (2, S, D)
            torch.stack([nodes.video for nodes in modalities]),  # (2, B, D)
        )
        segments, videos = SEGMENT_RADIUS * segments, VIDEO_RADIUS * videos
        intra = (shares * self.cost(videos[:, clips], segments)).sum()
        cross = (shares * self.cost(TEXT_RADIUS * segment_text, segments)).sum()
        cross = cross + (in_event.any(dim=1) * self.cost(TEXT_RADIUS * video_text, videos)).sum()
        return intra / len(in_event), cross / len(in_event)
