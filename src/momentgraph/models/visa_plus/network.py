"""The part of `visa-plus` that learns by gradient.

Shapes: B queries, T segments, d width. Entry (i, j) of a (T, T) table is the span from segment i to j.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.contrast import BAR_DEVIATIONS
from momentgraph.models.common.dropout import Dropout
from momentgraph.models.common.functional import masked_log_softmax, masked_softmax
from momentgraph.models.visa_plus.curves import CURVES, Curves
from momentgraph.models.visa_plus.matching import MATCH_CURVES, GraphMatching
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.tasks.grounding.batches import Labels, Nodes

DILATIONS = (1, 2, 4, 8)
PRIOR_WEIGHT = 0.5  # logits for each deviation that a span gathers above the bar
PRIOR_PACE = 5.0  # one number must move faster than a layer's many weights, to keep up with them
INSIDE_WEIGHT = 0.3
BOUND = 6.0  # of each learnt term, in logits
# Content is the one input by which a training video can be told, so it is kept faint and noisy.
CONTENT_WEIGHT, CONTENT_DROPOUT = 0.15, 0.5
CURVE_DROPOUT = 0.2  # of whole curves, by whose mix a training query could be told too


class NetworkInputs(NamedTuple):
    """All that is fixed before training."""

    labels: list[Labels]
    mask: Tensor  # (B, T)
    phrases: list[Nodes]
    curves: Curves  # standardised on the training split
    relative: Tensor  # (B, T) the similarity, in deviations from its video's mean
    shown: Tensor  # (B, T, axes)
    said: Tensor  # (B, 1, axes)


class ContextBlock(nn.Module):
    """Each segment hears its neighbours in time, the segments that look like it, and the video's peak."""

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation, self.mix, self.dropout = dilation, nn.Linear(5 * width, width), Dropout(dropout)

    def forward(self, states: Tensor, affinity: Tensor, mask: Tensor) -> Tensor:
        active = functional.gelu(states)
        peak = torch.where(mask, active, -1).amax(dim=1, keepdim=True).expand_as(active)
        heard = torch.cat([_neighbours(active, self.dilation), affinity @ active, peak], dim=-1)
        return (states + self.dropout(self.mix(heard))) * mask


def _neighbours(states: Tensor, distance: int = 1) -> Tensor:
    """(B, T, d) to (B, T, 3 d). A linear layer on it is a convolution, and faster at these small sizes."""
    padded = functional.pad(states, (0, 0, distance, distance))
    return torch.cat([padded[:, : -2 * distance], states, padded[:, 2 * distance :]], dim=-1)


class SpanHead(nn.Module):
    """Scores a span by the similarity that it gathers above a bar, plus bounded terms that start at zero."""

    def __init__(self, curves: int, width: int, dropout: float) -> None:
        super().__init__()
        self.read = nn.Linear(3 * curves, width)
        self.blocks = nn.ModuleList(ContextBlock(width, dilation, dropout) for dilation in DILATIONS)
        self.kin_sharpness = nn.Parameter(torch.tensor(5.0))
        self.prior_scale = nn.Parameter(torch.zeros(()))
        self.by_segment = nn.Linear(3 * width, 5)
        self.by_length = nn.Sequential(
            nn.Linear(1, width), nn.GELU(), last := nn.Linear(width, 1, bias=False)
        )
        for parameter in (*self.by_segment.parameters(), last.weight):
            nn.init.zeros_(parameter)

    def forward(
        self, curves: Tensor, content: Tensor, relative: Tensor, affinity: Tensor, mask: Tensor
    ) -> Tensor:
        """The (B, T, T) spans' log-probabilities.

        `content` is (B, T, d), and `relative` the (B, T) similarity in deviations from the video's mean.
        """
        affinity, keep = masked_softmax(self.kin_sharpness * affinity, mask[:, None]), mask[..., None]
        states = (self.read(_neighbours(curves * keep)) + content) * keep
        for block in self.blocks:
            states = block(states, affinity, keep)
        terms = _bounded(self.by_segment(_neighbours(functional.gelu(states))))
        starts, ends, inside, level, cuts = terms.unbind(dim=-1)
        steps = torch.arange(mask.shape[1], device=mask.device)
        lengths = (steps - steps[:, None]).clamp(min=0)  # less one
        length_terms = _bounded(self.by_length(steps[:, None].log1p() - 2))
        by_length = functional.embedding(lengths, length_terms)[..., 0]
        tolls = functional.softplus(2 * cuts - 3)  # for running on into a segment; near zero at first
        logits = (
            PRIOR_WEIGHT * (PRIOR_PACE * self.prior_scale).exp() * _span_sums(relative - BAR_DEVIATIONS)
            + INSIDE_WEIGHT * _span_sums(inside) * (lengths + 1).rsqrt()
            + _span_sums(level) / (lengths + 1)
            - (_span_sums(tolls) - tolls[:, :, None])
            + (starts[:, :, None] + ends[:, None] + by_length)
        )
        valid = (mask[:, :, None] & mask[:, None]).triu()
        return masked_log_softmax(logits.flatten(1), valid.flatten(1)).view_as(logits)


def _bounded(logits: Tensor) -> Tensor:
    return BOUND * (logits / BOUND).tanh()


def _span_sums(values: Tensor) -> Tensor:
    """(B, T) to (B, T, T). A product, since CUDA has no repeatable running sum."""
    through = values @ values.new_ones(values.shape[1], values.shape[1]).triu()
    return through[:, None] - (through - values)[:, :, None]


class Member(nn.Module):
    def __init__(self, settings: VisaPlusSettings, curves: int, content_widths: Sequence[int]) -> None:
        super().__init__()
        # What is shown and what is said hint at how long a moment lasts and where it cannot be.
        self.shown, self.said = (
            nn.Sequential(Dropout(CONTENT_DROPOUT), nn.Linear(width, settings.width, bias=False))
            for width in content_widths
        )
        for parameter in (*self.shown.parameters(), *self.said.parameters()):
            nn.init.zeros_(parameter)
        self.dropout = Dropout(CURVE_DROPOUT)
        self.head = SpanHead(curves + MATCH_CURVES, settings.width, settings.dropout)
        # Beside pretrained curves, the learnt ones start without a say.
        nn.init.zeros_(self.head.read.weight.unflatten(1, (3, -1))[..., CURVES:curves])

    def forward(self, inputs: NetworkInputs, curves: Tensor) -> Tensor:
        content = CONTENT_WEIGHT * (self.shown(inputs.shown) + self.said(inputs.said))
        kept = self.dropout(torch.ones_like(curves[:, :1]))
        return self.head(curves * kept, content, inputs.relative, inputs.curves.affinity, inputs.mask)


class SpanHeads(nn.Module):
    """Several span heads read one correspondence. Each has its own loss, so their mistakes differ."""

    def __init__(self, settings: VisaPlusSettings, curves: int, content_widths: Sequence[int]) -> None:
        super().__init__()
        self.matching = GraphMatching(settings.actions_per_segment + settings.objects_per_segment)
        self.members = nn.ModuleList(
            Member(settings, curves, content_widths) for _ in range(settings.members)
        )

    def forward(self, inputs: NetworkInputs) -> Tensor:
        """Each member's log-probabilities of the spans: (members, B, T, T)."""
        match = self.matching(inputs.labels, inputs.mask, inputs.phrases)
        curves = torch.cat([inputs.curves.values, match.curves], dim=-1)
        return torch.stack([member(inputs, curves) for member in self.members])
