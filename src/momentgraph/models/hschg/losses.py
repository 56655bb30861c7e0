"""HSCHG's entailment losses (section III-C). Shapes: B clips, T segments, D width."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.hschg.graph import ModalityNodes
from momentgraph.models.hschg.lorentz import entailment_cost
from momentgraph.models.hschg.settings import HschgSettings
from momentgraph.tasks.events.batches import ClipBatch
from momentgraph.utils.devices import to_device

MAXIMUM_DRIFT = 0.1


def cosine_cost(parent: Tensor, child: Tensor) -> Tensor:
    """The control for eq. 26: a pull on direction, with no geometry."""
    return 1 - functional.cosine_similarity(parent, child, dim=-1)


class Entailment(nn.Module):
    """Eq. 25 to 29. Clips without an event contribute zero, but count in the batch mean."""

    def __init__(self, width: int, settings: HschgSettings) -> None:
        super().__init__()
        self.settings = settings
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

    def forward(self, modalities: list[ModalityNodes], batch: ClipBatch) -> tuple[Tensor, Tensor]:
        """L_in and L_cr. A segment is in the set T+ of eq. 28 once for each class that it holds."""
        # T+ is listed on the host, since doing so on a GPU would wait for every queued kernel.
        clips, steps, classes = to_device(batch.host.labels.nonzero(), batch.mask.device).unbind(dim=1)
        lengths = batch.labels.sum(dim=1)  # (B, C)
        shares = 1 / lengths.sum(dim=1)[clips]  # (S,): each member's share of its clip's mean
        segment_text, video_text, segments, videos = self.directions(
            batch.prompts["visual"][classes],
            (lengths[..., None] * batch.video_prompts).sum(
                dim=1
            ),  # a clip's classes count by how long they last
            torch.stack([nodes.segments[clips, steps] for nodes in modalities]),  # (2, S, D)
            torch.stack([nodes.video for nodes in modalities]),  # (2, B, D)
        )
        segments, videos = self.settings.segment_radius * segments, self.settings.video_radius * videos
        segment_text, video_text = (self.settings.text_radius * own for own in (segment_text, video_text))
        intra = (shares * self.cost(videos[:, clips], segments)).sum()
        cross = (shares * self.cost(segment_text, segments)).sum()
        cross = cross + (shares * self.cost(video_text[clips], videos[:, clips])).sum()
        return intra / len(lengths), cross / len(lengths)
