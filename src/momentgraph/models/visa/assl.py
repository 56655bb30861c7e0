"""VISA with adaptive structured semantics learning (Li et al., 2023).

L = L_ELBO + L_SSM + L_SA, where L_SSM = L_MSM + L_SC, each with its weight. docs/grounding.md marks
which parts are the paper's. Shapes: B queries, T segments, S slots, Nm video nodes, M masked nodes, d width.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.models.common.averaging import follow
from momentgraph.models.common.graphs import Videos
from momentgraph.models.common.grounding_settings import VisaAsslSettings
from momentgraph.models.common.masks import cross_entropies
from momentgraph.models.visa.layers import Nodes, join
from momentgraph.models.visa.losses import adaptation_loss, soft_margin, structure_divergence
from momentgraph.models.visa.model import Encoded, Levels, Visa
from momentgraph.tasks.grounding.examples import QueryExample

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
        return [Nodes(states + self.out(self.hidden(states).relu()), real) for states, real in levels]


class VisaAssl(Visa):
    settings: VisaAsslSettings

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

    def calibrate(self, training: Sequence[QueryExample]) -> None:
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
            follow(self.target, self, self.settings.target_decay)

    def encode(self, videos: Videos, sentences: tuple[Nodes, Nodes]) -> Encoded:
        encoded = super().encode(videos, sentences)
        if not self.settings.adaptation_weight:
            return encoded
        return encoded._replace(
            video=self.adapt_video(encoded.video), words=self.adapt_language(encoded.words)
        )

    def losses(self, examples: Sequence[QueryExample]) -> dict[str, Tensor]:
        settings, videos = self.settings, self.videos(examples)
        encoded = self.encode(videos, self.sentences(examples))
        terms, posterior = self.elbo(examples, self.cross(encoded))
        if settings.adaptation_weight:
            # Detached, or the model could shrink its own margin by flattening z.
            terms["adaptation"] = settings.adaptation_weight * self._adaptation(
                examples, encoded, posterior.detach()
            )
        if settings.masked_weight or settings.consistency_weight:
            terms |= self.masked_losses(videos, self.draw_mask(videos))
        return terms

    def _adaptation(self, examples: Sequence[QueryExample], encoded: Encoded, posterior: Tensor) -> Tensor:
        video, settings = join(*encoded.video), self.settings
        if settings.soft_margin:
            margins = soft_margin(posterior, video.real, settings.margin, settings.margin_curve)
        else:
            margins = posterior.new_full((len(examples),), settings.margin)
        mismatched = [
            [one.footage is not other.footage and one.parse.words != other.parse.words for other in examples]
            for one in examples
        ]
        return adaptation_loss(video, join(*encoded.words), margins, self.tensor(np.array(mismatched)))

    def draw_mask(self, videos: Videos) -> list[Tensor]:
        """For actions and for objects, (B, T, S): `mask_rate` of each video's nodes, and at least one."""
        levels = [videos.actions.real, videos.objects.real]
        real = torch.cat(levels, dim=2)
        ranks = (torch.rand(real.shape, device=real.device) + ~real).flatten(1).argsort(dim=1).argsort(dim=1)
        counts = (self.settings.mask_rate * real.flatten(1).sum(dim=1, keepdim=True)).round().clamp(min=1)
        return list(
            ((ranks < counts).view_as(real) & real).split([level.shape[2] for level in levels], dim=2)
        )

    def masked_losses(self, videos: Videos, mask: Sequence[Tensor]) -> dict[str, Tensor]:
        """L_MSM and L_SC, from a pass of their own, so that grounding always trains on the whole graph."""
        blank = self.video_encoder.embed(self.mask_vector)
        labels = [
            Nodes(torch.where(hidden[..., None], blank, level.states), level.real)
            for level, hidden in zip(self.embed_labels(videos), mask, strict=True)
        ]
        online, terms = self.video_levels(labels, self.embed_clips(videos)), {}
        if self.settings.masked_weight:
            terms["masked_labels"] = self.settings.masked_weight * self._naming(online[1:], videos, mask)
        if self.target:
            clean = self.target.video_levels(
                self.target.embed_labels(videos), self.target.embed_clips(videos)
            )
            masked = torch.cat(
                [torch.zeros_like(online[0].real), *(level.flatten(1) for level in mask)], dim=1
            )
            terms["consistency"] = self.settings.consistency_weight * structure_divergence(
                join(*online), join(*clean).states, masked, self.settings.temperature
            )
        return terms

    def _naming(self, levels: Levels, videos: Videos, mask: Sequence[Tensor]) -> Tensor:
        """L_MSM: the cross-entropy of the detectors' classes, averaged over the masked nodes."""
        entropies = [
            cross_entropies(head(level.states[hidden.flatten(1)]), labels.classes[labels.rows[hidden]])
            for head, level, labels, hidden in zip(
                self.label_heads, levels, (videos.actions, videos.objects), mask, strict=True
            )
        ]
        nodes = torch.cat(entropies)
        return nodes.sum() / max(len(nodes), 1)
