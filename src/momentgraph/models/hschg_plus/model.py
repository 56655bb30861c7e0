"""hschg-plus: HSCHG's graph over each class's similarity curves, not over the features.

One small network serves every class and never sees which one it is, so what it learns of time and of how
sound and picture agree holds for unseen classes too. The two streams need not share a space.
If no training segment holds two classes, one chain decodes them all. Otherwise each class has its own.
Shapes: B clips, T segments, C classes, H hidden width.
"""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.decoding import JointDecoder
from momentgraph.models.common.footage import TUNING_CLIPS, best_threshold, classes_overlap, stream_means
from momentgraph.models.common.functional import masked_softmax, offsets
from momentgraph.models.events import EventModel, decided
from momentgraph.models.hschg_plus.chains import ClassChains
from momentgraph.models.hschg_plus.class_vectors import ClassCurves, ClassVectors, TrainingView
from momentgraph.models.hschg_plus.peaks import choose_share, peaks
from momentgraph.models.hschg_plus.settings import HschgPlusSettings
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.loading import Loader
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
    threshold: Tensor
    peak_share: Tensor

    def __init__(self, settings: HschgPlusSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.vectors = {role: ClassVectors(widths[role]) for role in ROLES if role in widths}
        for role, vectors in self.vectors.items():
            self.add_module(role, vectors)
        self.graph = CurveGraph(settings.width, settings.radius)
        self.decoder, self.chains, self.classes_overlap = JointDecoder(), ClassChains(), False
        self.register_buffer("threshold", torch.tensor(0.0))
        self.register_buffer("peak_share", torch.tensor(0.0))

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.classes_overlap)

    def set_extra_state(self, state: Tensor) -> None:
        self._choose_decoding(bool(state))

    def _choose_decoding(self, overlap: bool) -> None:
        self.classes_overlap = overlap
        self.chains.requires_grad_(overlap)

    def calibrate(self, training: ClipLoader) -> None:
        labels = [np.asarray(clip.targets) for clip in training.examples]
        if not any(own.any() for own in labels):
            raise InputError("no training video holds an event; give some rows a label and times")
        self._choose_decoding(classes_overlap(training.examples))
        if self.classes_overlap:
            self.chains.calibrate(labels)
        else:
            self.decoder.calibrate(training)
        # Where one class fills the scene, the features' largest variations are the classes themselves.
        whitening = self.settings.whitening * self.classes_overlap
        for role, vectors in self.vectors.items():
            clips = (
                pair
                for batch in training.reading(role)
                for pair in zip(
                    batch.unpadded(batch.streams[role]), batch.unpadded(batch.labels), strict=True
                )
            )
            vectors.calibrate(clips, list(map(len, labels)), next(iter(training)).prompts[role], whitening)

    def conclude(self, validation: ClipLoader) -> None:
        """Where classes overlap, weigh the chains against the peaks, and draw the line between yes and no."""
        clips = validation.sample(TUNING_CLIPS).examples
        true = np.concatenate([np.asarray(clip.targets) for clip in clips])
        if not (self.classes_overlap and true.any()):
            return

        def answers(share: float) -> list[NDArray]:
            self.peak_share.fill_(share)
            return self.predict(clips, validation)

        chained, peaked = np.concatenate(answers(0)), np.concatenate(answers(1))

        scores = answers(choose_share(chained, peaked, true))
        # Few classes are ever likelier than not, so the lines tried name about as many segments as are true.
        lines = np.quantile(np.concatenate(scores), (1 - true.mean() * np.geomspace(0.25, 4, 9)).clip(min=0))
        self.threshold += best_threshold(scores, clips, [0.0, *lines.tolist()])

    def survey(self, footage: Loader[ClipExample, ClipBatch]) -> None:
        for role, mean in stream_means(footage).items() if self.settings.recentre else ():
            self.vectors[role].follow(mean, sum(map(len, footage.examples)))

    def curves(
        self, batch: ClipBatch, part: slice, training: TrainingView | None = None
    ) -> list[ClassCurves]:
        """The audio and the visual curves over a `part` of the segments. One modality stands in for both."""
        curves = [
            vectors(batch.streams[role][:, part], batch.prompts[role][:-1], training)
            for role, vectors in self.vectors.items()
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
        mask, is_held = batch.mask, batch.host.labels.amax(dim=1)
        held = is_held.topk(int(is_held.sum(dim=1).max())).indices
        held_out = torch.rand(is_held.shape) < self.settings.held_out_share
        view = TrainingView(batch.labels, to_device(held, mask.device), to_device(held_out, mask.device))
        audio, visual = self.curves(batch, slice(None), view)
        evidence = self.graph(audio, visual, mask)
        if not self.classes_overlap:
            return {"labels": self.decoder.loss(evidence, batch.label_shares.argmax(dim=-1), mask)}
        # With each class's frequency given, the network need not guess it from the curves.
        odds = self.chains(evidence, mask) + visual.frequency
        losses = functional.binary_cross_entropy_with_logits(odds, batch.labels, reduction="none")
        return {"labels": (losses.sum(dim=-1) * mask).sum() / mask.sum()}

    def answer(self, batch: ClipBatch) -> Tensor:
        evidence = self.evidence(batch)
        if not self.classes_overlap:
            return decided(evidence, self.decoder.decode(evidence, batch.mask, self.settings.class_change))
        curves = self.curves(batch, slice(None))
        odds = self.chains(evidence, batch.mask).lerp(peaks(curves, batch.mask), self.peak_share)
        return odds + curves[0].frequency - self.threshold
