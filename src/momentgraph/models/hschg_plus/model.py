"""hschg-plus: HSCHG's graph over each class's similarity curves, not over the features, decoded jointly.

One small network serves every class and never sees which one it is, so what it learns of time and of how
sound and picture agree holds for unseen classes too. The two streams need not share a space.
Shapes: B clips, T segments, C classes, H hidden width.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from momentgraph.models.common.decoding import JointDecoder
from momentgraph.models.common.functional import masked_softmax, offsets
from momentgraph.models.events import EventModel, decided
from momentgraph.models.hschg_plus.class_vectors import ClassCurves, ClassVectors
from momentgraph.models.hschg_plus.settings import HschgPlusSettings
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader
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

    def forward(self, audio: ClassCurves, visual: ClassCurves, mask: Tensor) -> Tensor:
        distances = offsets(mask).abs()
        near = mask[:, None] & (distances <= self.radius)  # (B, T, T)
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
        hidden = self.first(torch.cat(inputs, dim=-1) / 2).relu() * mask[..., None, None]  # (B, T, C, H)
        around = [spread((offsets(mask) == step).float(), hidden) for step in (-1, 1)]
        hidden = hidden + self.second(torch.cat([hidden, *around, spread(video_node, hidden)], dim=-1)).relu()
        return (self.direct(agreement) + self.correction(hidden))[..., 0]


class HschgPlus(EventModel):
    Settings = HschgPlusSettings

    def __init__(self, settings: HschgPlusSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.roles = [role for role in ROLES if role in widths]
        for role in self.roles:
            self.add_module(role, ClassVectors(widths[role]))
        self.graph, self.decoder = CurveGraph(settings.width, settings.radius), JointDecoder()

    def calibrate(self, training: ClipLoader) -> None:
        if not any(np.asarray(clip.targets).any() for clip in training.examples):
            raise InputError("no training video holds an event; give some rows a label and times")
        self.decoder.calibrate(training)
        lengths, prompts = list(map(len, training.examples)), next(iter(training)).prompts
        for role in self.roles:
            clips = (
                pair
                for batch in training
                for pair in zip(
                    batch.unpadded(batch.streams[role]), batch.unpadded(batch.labels), strict=True
                )
            )
            getattr(self, role).calibrate(clips, lengths, prompts[role])

    def curves(
        self, batch: ClipBatch, part: slice, own: Tensor | None = None, held_out: Tensor | None = None
    ) -> list[ClassCurves]:
        """Each modality's curves over a `part` of the segments."""
        curves = [
            getattr(self, role)(batch.streams[role][:, part], batch.prompts[role][:-1], own, held_out)
            for role in self.roles
        ]
        return [curves[0], curves[-1]]

    def evidence(self, batch: ClipBatch) -> Tensor:
        """Each class's log odds against background: (B, T, C)."""
        reach, parts = 2 * self.settings.radius, []
        for start in range(0, batch.mask.shape[1], STRETCH):
            part = slice(max(start - reach, 0), start + STRETCH + reach)
            evidence = self.graph(*self.curves(batch, part), batch.mask[:, part])
            parts.append(evidence[:, start - part.start :][:, :STRETCH])
        return torch.cat(parts, dim=1)

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        mask, classes, own = batch.mask, len(batch.video_prompts), batch.labels
        held_out = to_device(torch.rand(len(mask), classes) < self.settings.held_out_share, own.device)
        evidence = self.graph(*self.curves(batch, slice(None), own.float(), held_out), mask)
        return {"labels": self.decoder.loss(evidence, batch.label_shares.argmax(dim=-1), mask)}

    def answer(self, batch: ClipBatch) -> Tensor:
        return decided(evidence := self.evidence(batch), self.decoder.decode(evidence, batch.mask))
