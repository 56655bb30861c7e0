"""VSLNet: grounding as question answering, with a highlight of the moment before its ends are chosen.

Shapes: B queries, T segments, N spans.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from momentgraph.models.common.scaling import Centring
from momentgraph.models.grounding import SPANS_KEPT, GroundingModel, drawn_spans
from momentgraph.models.vslnet.network import VslNetNetwork
from momentgraph.models.vslnet.settings import VslNetSettings
from momentgraph.tasks.grounding.batches import Nodes, QueryBatch, QueryLoader
from momentgraph.utils.intervals import iou


class VslNet(GroundingModel):
    """A span's score is the probability of its start times that of its end."""

    Settings = VslNetSettings

    def __init__(self, settings: VslNetSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.clip_scaling = Centring(widths["visual"])  # or the positions would drown features of length 1
        self.network = VslNetNetwork(settings, widths["visual"], widths["words"])

    def calibrate(self, training: QueryLoader) -> None:
        self.clip_scaling.fit(training.stream_rows("visual"))

    def forward(self, batch: QueryBatch) -> tuple[Tensor, Tensor]:
        video = Nodes(self.clip_scaling(batch.streams["visual"]), batch.mask)
        return self.network(video, batch.words, [parse.words for parse in batch.parses])

    def losses(self, batch: QueryBatch) -> dict[str, Tensor]:
        (highlight, ends), true = self(batch), _true_segments(batch)
        reach = (self.settings.highlight_extension * (true.diff() + 1)).round()
        steps = torch.arange(batch.mask.shape[1], device=true.device)
        lit = ((steps >= true[:, :1] - reach) & (steps <= true[:, 1:] + reach)).float()
        # A highlighted segment counts twice.
        entropies = functional.binary_cross_entropy_with_logits(
            highlight, lit, (1 + lit) * batch.mask, reduction="sum"
        )
        return {
            "span": -ends.gather(2, true[..., None]).sum() / len(true),
            "highlight": self.settings.highlight_weight * entropies / batch.mask.sum(),
        }

    def answer(self, batch: QueryBatch) -> Tensor:
        ends, (first, last) = self(batch)[1], _span_segments(batch.mask)
        scores, best = (ends[:, 0, first] + ends[:, 1, last]).topk(min(SPANS_KEPT, len(first)))
        scores = scores.exp().where(batch.mask.gather(1, last[best]), torch.nan).cpu()
        spans = _spans(batch.host.times, first.cpu(), last.cpu()).take_along_dim(best.cpu()[..., None], dim=1)
        return torch.cat([spans, scores[..., None]], dim=-1)


def _true_segments(batch: QueryBatch) -> Tensor:
    """(B, 2): the first and last segment of the span that overlaps the true one best."""
    first, last = _span_segments(batch.mask)
    ious = iou(_spans(batch.shares, first, last), drawn_spans(batch)[:, None])
    return torch.stack([first, last], dim=1)[ious.argmax(dim=1)]


def _span_segments(mask: Tensor) -> Tensor:
    """(2, N): the first and last segment of every span."""
    return torch.triu_indices(mask.shape[1], mask.shape[1], device=mask.device)


def _spans(times: Tensor, first: Tensor, last: Tensor) -> Tensor:
    """(B, N, 2), in the unit of the (B, T, 2) times."""
    return torch.stack([times[:, first, 0], times[:, last, 1]], dim=-1)
