"""VISA with adaptive structured semantics learning (Li et al., 2023).

L = L_ELBO + L_SSM + L_SA, where L_SSM = L_MSM + L_SC, each with its weight. docs/visa.md marks
which parts are the paper's. Shapes: B queries, T segments, S slots, Nm video nodes, M masked nodes, d width.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.models.common.functional import cross_entropies, update_average
from momentgraph.models.common.graphs import join
from momentgraph.models.visa.losses import adaptation_loss, soft_margin, structure_divergence
from momentgraph.models.visa.model import Encoded, Levels, Visa
from momentgraph.models.visa.settings import VisaAsslSettings
from momentgraph.tasks.grounding.batches import Nodes, QueryBatch, QueryLoader
from momentgraph.utils.devices import to_device

VIDEO_SIDE = {
    "clip_scaling",
    "clip_embedding",
    "time_embedding",
    "video_encoder",
    "visual_context",
    "video_events",
}


class Adaptation(nn.Module):
    """A residual MLP on each node of one graph. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden, self.out = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, levels: Levels) -> Levels:
        return [Nodes(states + self.out(self.hidden(states).relu()), filled) for states, filled in levels]


class VisaAssl(Visa):
    Settings = VisaAsslSettings

    def __init__(self, settings: VisaAsslSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.target = self._video_side() if settings.consistency_weight else None
        if settings.masked_weight or settings.consistency_weight:
            self.mask_vector = nn.Parameter(torch.randn(1, widths["words"]))
        if settings.masked_weight:
            self.label_heads = nn.ModuleList(nn.Linear(settings.width, widths[role]) for role in LABEL_ROLES)
        if settings.adaptation_weight:
            self.adapt_video, self.adapt_language = Adaptation(settings.width), Adaptation(settings.width)

    def _video_side(self) -> Visa:
        """A frozen copy of the layers that make the video graph."""
        copy = Visa(self.settings, self.widths).requires_grad_(False)
        for name in dict(copy.named_children()).keys() - VIDEO_SIDE:
            delattr(copy, name)
        return copy.eval()

    def calibrate(self, training: QueryLoader) -> None:
        super().calibrate(training)
        if self.target:  # it starts as a copy, of the fitted scaling too
            own = self.state_dict()
            self.target.load_state_dict({name: own[name] for name in self.target.state_dict()})

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.target:
            self.target.eval()  # it gives labels, so it runs without dropout
        return self

    def after_step(self) -> None:
        if self.target:
            update_average(self.target, self, self.settings.target_decay)

    def encode(self, batch: QueryBatch) -> Encoded:
        encoded = super().encode(batch)
        if not self.settings.adaptation_weight:
            return encoded
        return encoded._replace(
            video=self.adapt_video(encoded.video), words=self.adapt_language(encoded.words)
        )

    def losses(self, batch: QueryBatch) -> dict[str, Tensor]:
        settings, encoded = self.settings, self.encode(batch)
        terms, posterior = self.elbo(batch, self.cross(encoded))
        if settings.adaptation_weight:
            # Detached, or the model could shrink its own margin by flattening z.
            terms["adaptation"] = settings.adaptation_weight * self._adaptation(
                batch, encoded, posterior.detach()
            )
        if settings.masked_weight or settings.consistency_weight:
            terms |= self.masked_losses(batch, self.draw_mask(batch))
        return terms

    def _adaptation(self, batch: QueryBatch, encoded: Encoded, posterior: Tensor) -> Tensor:
        video, settings = join(*encoded.video), self.settings
        if settings.soft_margin:
            margins = soft_margin(posterior, video.mask, settings.margin, settings.margin_curve)
        else:
            margins = posterior.new_full((len(posterior),), settings.margin)
        queries = list(zip(batch.video_ids, (parse.words for parse in batch.parses), strict=True))
        mismatched = torch.tensor(
            [[one[0] != other[0] and one[1] != other[1] for other in queries] for one in queries]
        )
        return adaptation_loss(video, join(*encoded.words), margins, to_device(mismatched, margins.device))

    def draw_mask(self, batch: QueryBatch) -> list[Tensor]:
        """For actions and for objects, (B, T, S): `mask_rate` of each video's nodes, and at least one."""
        levels = [batch.labels[role].mask for role in LABEL_ROLES]
        filled = torch.cat(levels, dim=2)
        ranks = (
            (torch.rand(filled.shape, device=filled.device) + ~filled)
            .flatten(1)
            .argsort(dim=1)
            .argsort(dim=1)
        )
        counts = (self.settings.mask_rate * filled.flatten(1).sum(dim=1, keepdim=True)).round().clamp(min=1)
        return list(
            ((ranks < counts).view_as(filled) & filled).split([level.shape[2] for level in levels], dim=2)
        )

    def masked_losses(self, batch: QueryBatch, mask: Sequence[Tensor]) -> dict[str, Tensor]:
        """L_MSM and L_SC, from a pass of their own, so that grounding always trains on the whole graph."""
        blank, whitened = self.video_encoder.embed(self.mask_vector), self.labels(batch)
        labels = [
            Nodes(torch.where(hidden[..., None], blank, level.states), level.mask)
            for level, hidden in zip(self.embed_labels(whitened), mask, strict=True)
        ]
        online, terms = self.video_levels(labels, self.embed_clips(batch)), {}
        if self.settings.masked_weight:
            terms["masked_labels"] = self.settings.masked_weight * self._naming(online[1:], batch, mask)
        if self.target:
            clean = self.target.video_levels(
                self.target.embed_labels(whitened), self.target.embed_clips(batch)
            )
            masked = torch.cat(
                [torch.zeros_like(online[0].mask), *(level.flatten(1) for level in mask)], dim=1
            )
            terms["consistency"] = self.settings.consistency_weight * structure_divergence(
                join(*online), join(*clean).states, masked, self.settings.temperature
            )
        return terms

    def _naming(self, levels: Levels, batch: QueryBatch, mask: Sequence[Tensor]) -> Tensor:
        """L_MSM: the cross-entropy of the detectors' classes, averaged over the masked nodes."""
        entropies = [
            cross_entropies(head(level.states[hidden.flatten(1)]), labels.classes[labels.rows[hidden]])
            for head, level, labels, hidden in zip(
                self.label_heads, levels, map(batch.labels.__getitem__, LABEL_ROLES), mask, strict=True
            )
        ]
        nodes = torch.cat(entropies)
        return nodes.sum() / max(len(nodes), 1)
