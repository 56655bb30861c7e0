"""QD-DETR: a detection transformer over a video whose segments have first read the query.

Shapes: B queries, T segments, A anchors, N true spans.
"""

from collections.abc import Mapping

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from momentgraph.models.common.functional import masked_log_softmax, masked_mean
from momentgraph.models.grounding import GroundingModel
from momentgraph.models.qd_detr.network import QdDetrNetwork
from momentgraph.models.qd_detr.settings import QdDetrSettings
from momentgraph.tasks.grounding.batches import Nodes, QueryBatch
from momentgraph.utils.devices import to_device

L1_WEIGHT, CLASS_WEIGHT, BACKGROUND_WEIGHT = 10.0, 4.0, 0.1
MARGIN, TEMPERATURE = 0.2, 0.5
SALIENCY_LEVELS = 12  # the contrastive loss is a mean over QVHighlights' ratings; a span fills only the first


class QdDetr(GroundingModel):
    """A span's score is the probability that its anchor found a moment."""

    Settings = QdDetrSettings

    def __init__(self, settings: QdDetrSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.network = QdDetrNetwork(settings, widths["visual"] + 2, widths["words"])

    def embed(self, batch: QueryBatch) -> tuple[Nodes, Nodes]:
        """Embed features and words of length 1. Each segment also has its start and end."""
        seen, said = (functional.normalize(x, dim=-1) for x in (batch.streams["visual"], batch.words.states))
        return (
            Nodes(self.network.embed_video(torch.cat([seen, batch.shares], dim=-1)), batch.mask),
            Nodes(self.network.embed_words(said), batch.words.mask),
        )

    def losses(self, batch: QueryBatch) -> dict[str, Tensor]:
        video, words = self.embed(batch)
        encoded = self.network.encode(video, words)
        true = Nodes(batch.spans.states / batch.durations[:, None, None], batch.spans.mask)
        layers = [set_losses(*own, true) for own in zip(*self.network.decode(encoded), strict=True)]
        terms = {name: torch.stack([own[name] for own in layers]).sum() for name in layers[0]}
        # Each video is also given the next one's query, as a negative pair.
        negative = self.network.encode(video, Nodes(*(part.roll(-1, dims=0) for part in words))).saliency
        inside = batch.inside >= batch.inside.amax(dim=1, keepdim=True) / 2
        saliency = saliency_loss(encoded.saliency, negative, inside & batch.mask, batch.mask)
        return terms | {"saliency": self.settings.saliency_weight * saliency}

    def answer(self, batch: QueryBatch) -> Tensor:
        spans, classes = (
            own[-1].cpu() for own in self.network.decode(self.network.encode(*self.embed(batch)))
        )
        seconds = ends_of(spans.double()).clamp(0, 1) * batch.host.durations[:, None, None]
        answers = torch.cat([seconds, classes[..., :1].exp()], dim=-1)
        return answers.take_along_dim(classes[..., :1].argsort(dim=1, descending=True, stable=True), dim=1)


def ends_of(spans: Tensor) -> Tensor:
    """From (..., 2) centres and lengths to starts and ends."""
    centre, length = spans.unbind(dim=-1)
    return torch.stack([centre - length / 2, centre + length / 2], dim=-1)


def set_losses(spans: Tensor, classes: Tensor, true: Nodes) -> dict[str, Tensor]:
    """DETR's losses of (B, A, 2) spans and classes, once each true (start, end) is matched to an anchor."""
    ends, others = ends_of(spans)[:, :, None], true.states[:, None]
    earlier, later = ends.minimum(others), ends.maximum(others)  # (B, A, N, 2)
    # On a line, the generalised IoU is the signed overlap over the hull.
    giou = (earlier[..., 1] - later[..., 0]) / (later[..., 1] - earlier[..., 0])
    centred = torch.cat([others.mean(dim=-1, keepdim=True), others.diff()], dim=-1)
    distances = (spans[:, :, None] - centred).abs().sum(dim=-1)
    matched = _match(L1_WEIGHT * distances - giou - CLASS_WEIGHT * classes[..., :1].exp(), true.mask)
    entropies = -torch.where(matched.any(dim=2), classes[..., 0], BACKGROUND_WEIGHT * classes[..., 1])
    return {
        "span": L1_WEIGHT * distances[matched].mean() / 2,
        "giou": (1 - giou[matched]).mean(),
        "class": CLASS_WEIGHT * entropies.mean(),
    }


def _match(costs: Tensor, mask: Tensor) -> Tensor:
    """The cheapest one-to-one assignment, as a (B, A, N) mask."""
    matched = torch.zeros(costs.shape, dtype=torch.bool)
    # A diverged model's costs are made finite, so that the training loop can report it.
    for own, cost, count in zip(
        matched, costs.detach().nan_to_num().cpu(), mask.sum(dim=1).tolist(), strict=True
    ):
        own[linear_sum_assignment(cost[:, :count])] = True
    return to_device(matched, costs.device)


def saliency_loss(scores: Tensor, negative: Tensor, inside: Tensor, mask: Tensor) -> Tensor:
    """The margin, contrastive and negative-pair losses of (B, T) scores for the right query and a wrong one.

    The margin is averaged over every pair of a segment inside and one outside. The makers draw two pairs.
    """
    pairs = inside[:, :, None] & (mask & ~inside)[:, None]
    hinges = (MARGIN + scores[:, None] - scores[:, :, None]).relu()
    margin = 2 * masked_mean(hinges.flatten(1), pairs.flatten(1))
    shares = masked_log_softmax(torch.cat([scores, negative], dim=1) / TEMPERATURE, mask.repeat(1, 2))
    contrast = -masked_mean(shares[:, : mask.shape[1]], inside) / SALIENCY_LEVELS
    return (margin + contrast + (functional.softplus(negative) * mask).sum(dim=1)).mean()
