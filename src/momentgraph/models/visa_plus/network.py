"""The part of `visa-plus` that learns by gradient. Shapes: B queries, T segments."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from momentgraph.models.common.graphs import Videos
from momentgraph.models.common.grounding_settings import VisaPlusSettings
from momentgraph.models.visa.layers import Nodes
from momentgraph.models.visa_plus.curves import CURVES, Curves
from momentgraph.models.visa_plus.matching import MATCH_CURVES, GraphMatching, Match
from momentgraph.models.visa_plus.span_head import SpanHead

# Content is the one input by which a training video can be told, so it is kept faint and noisy.
CONTENT_WEIGHT, CONTENT_DROPOUT = 0.15, 0.5


class Inputs(NamedTuple):
    """All that is fixed before training."""

    videos: Videos
    sentences: tuple[Nodes, Nodes]
    curves: Curves  # standardised on the training split
    relative: Tensor  # (B, T) the similarity, in deviations from its video's mean
    shown: Tensor  # (B, T, axes)
    said: Tensor  # (B, 1, axes)


class Outputs(NamedTuple):
    log_chances: Tensor  # (members, B, T, T)
    match: Match


class Member(nn.Module):
    def __init__(self, settings: VisaPlusSettings, content_width: int) -> None:
        super().__init__()
        # What is shown and what is said hint at how long a moment lasts and where it cannot be.
        self.shown, self.said = (
            nn.Sequential(nn.Dropout(CONTENT_DROPOUT), nn.Linear(content_width, settings.width, bias=False))
            for _ in range(2)
        )
        for parameter in (*self.shown.parameters(), *self.said.parameters()):
            nn.init.zeros_(parameter)
        self.head = SpanHead(CURVES + MATCH_CURVES, settings.width, settings.dropout)

    def forward(self, inputs: Inputs, curves: Tensor) -> Tensor:
        content = CONTENT_WEIGHT * (self.shown(inputs.shown) + self.said(inputs.said))
        return self.head(curves, content, inputs.relative, inputs.curves.kin, inputs.videos.real)


class Network(nn.Module):
    """Several span heads read one correspondence. Each has its own loss, so their mistakes differ."""

    def __init__(self, settings: VisaPlusSettings, content_width: int) -> None:
        super().__init__()
        self.matching = GraphMatching(settings.actions_per_segment + settings.objects_per_segment)
        self.members = nn.ModuleList(Member(settings, content_width) for _ in range(settings.members))

    def forward(self, inputs: Inputs) -> Outputs:
        match = self.matching(inputs.videos, inputs.sentences)
        curves = torch.cat([inputs.curves.values, match.curves], dim=-1)
        return Outputs(torch.stack([member(inputs, curves) for member in self.members]), match)
