"""hschg-plus: HSCHG's graph over each class's similarity curves, not over the features, decoded jointly.

One small network serves every class and never sees which one it is, so what it learns of time and of how
sound and picture agree holds for unseen classes too. The two streams need not share a space.
Shapes: B clips, T segments, C classes, H hidden width.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.decoding import JointDecoder
from momentgraph.models.common.event_model import EventModel
from momentgraph.models.common.event_settings import HschgPlusSettings
from momentgraph.models.common.masks import masked_softmax
from momentgraph.models.hschg.graph import offsets
from momentgraph.models.hschg_plus.class_vectors import ClassVectors, Curves
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.utils.devices import to_device
from momentgraph.utils.errors import InputError

ROLES = ("audio", "visual")
EDGE_SHARPNESS = 5.0
STRETCH = 256  # segments worked on at once, which keeps a long video's cost linear


def spread(weights: Tensor, values: Tensor) -> Tensor:
    """(B, T, C, ...) values, summed along (B, T, T) edges."""
    return (weights @ values.flatten(2)).view_as(values)


class CurveGraph(nn.Module):
    """From both modalities' curves to each class's log odds against background: (B, T, C)."""

    def __init__(self, width: int, radius: int) -> None:
        super().__init__()
        self.radius = radius
        # Four curves, as they are, along two kinds of edge and at the video node; two agreements; a flag.
        self.first, self.second = nn.Linear(4 * 4 + 2 + 1, width), nn.Linear(4 * width, width)
        self.correction, self.direct = nn.Linear(width, 1), nn.Linear(2, 1)
        # Untrained, an event is wherever the weaker modality stands out.
        nn.init.zeros_(self.correction.weight)
        nn.init.ones_(self.direct.weight)
        nn.init.constant_(self.direct.bias, -1.5)

    def forward(self, audio: Curves, visual: Curves, real: Tensor) -> Tensor:
        distances = offsets(real).abs()
        near = real[:, None] & (distances <= self.radius)  # (B, T, T)
        # A ten-second clip lies within the radius, so this is its video node; a long video has local ones.
        video_node = near / near.sum(dim=-1, keepdim=True).clamp(min=1)
        # Segments that sound or look alike share their evidence.
        edges = [
            masked_softmax(EDGE_SHARPNESS * own.directions @ own.directions.mT, near & (distances > 0))
            for own in (audio, visual)
        ]
        curves, agreement = (
            torch.cat([audio.cosines, visual.cosines], dim=-1),
            audio.cosines.minimum(visual.cosines),
        )
        is_known = visual.is_known[:, None, :, None].expand(*curves.shape[:3], 1)
        inputs = [curves, *(spread(weights, curves) for weights in (*edges, video_node)), agreement, is_known]
        hidden = self.first(torch.cat(inputs, dim=-1) / 2).relu() * real[..., None, None]  # (B, T, C, H)
        around = [spread((offsets(real) == step).float(), hidden) for step in (-1, 1)]
        hidden = hidden + self.second(torch.cat([hidden, *around, spread(video_node, hidden)], dim=-1)).relu()
        return (self.direct(agreement) + self.correction(hidden))[..., 0]


class HschgPlus(EventModel):
    def __init__(self, settings: HschgPlusSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.settings = settings
        self.audio, self.visual = ClassVectors(widths["audio"]), ClassVectors(widths["visual"])
        self.graph, self.decoder = CurveGraph(settings.width, settings.radius), JointDecoder()

    def calibrate(self, training: Sequence[ClipExample]) -> None:
        if all(np.all(clip.targets == clip.prompts.background) for clip in training):
            raise InputError("no training video holds an event; give some rows a label and times")
        self.decoder.calibrate(training)
        lengths = [len(clip.visual) for clip in training]
        for role in ROLES:
            clips = (
                (self.stack([getattr(c, role)])[0], self.tensor(np.asarray(c.targets))) for c in training
            )
            getattr(self, role).calibrate(clips, lengths, self.tensor(getattr(training[0].prompts, role)))

    def curves(
        self, examples: Sequence[ClipExample], own: Tensor | None = None, held_out: Tensor | None = None
    ) -> tuple[Curves, Curves, Tensor]:
        """Both modalities' curves, and which of the (B, T) segments are real."""
        audio, visual = (
            getattr(self, role)(
                self.stack([getattr(clip, role) for clip in examples]),
                self.tensor(getattr(examples[0].prompts, role)[:-1]),
                own,
                held_out,
            )
            for role in ROLES
        )
        return audio, visual, self.real(examples)

    def evidence(self, examples: Sequence[ClipExample]) -> Tensor:
        """Each class's log odds against background: (B, T, C)."""
        reach, parts = 2 * self.settings.radius, []
        if (longest := max(len(clip.visual) for clip in examples)) > STRETCH:  # or each stretch may read all
            examples = [replace(c, audio=np.asarray(c.audio), visual=np.asarray(c.visual)) for c in examples]
        for start in range(0, longest, STRETCH):
            first = max(start - reach, 0)
            pieces = [clip.piece(first, start + STRETCH + reach) for clip in examples]
            parts.append(self.graph(*self.curves(pieces))[:, start - first :][:, :STRETCH])
        return torch.cat(parts, dim=1)

    def losses(self, examples: Sequence[ClipExample]) -> dict[str, Tensor]:
        targets, classes = self.targets(examples), examples[0].prompts.background
        own = functional.one_hot(targets, classes + 1)[..., :-1] * self.real(examples)[..., None]
        held_out = to_device(torch.rand(len(examples), classes) < self.settings.held_out_share, own.device)
        audio, visual, real = self.curves(examples, own.float(), held_out)
        return {"labels": self.decoder.loss(self.graph(audio, visual, real), targets, real)}

    def answer(self, examples: Sequence[ClipExample]) -> list[NDArray]:
        return self.decoder.decode(self.evidence(examples), self.real(examples))
