"""The baseline without gradients that every gain is measured against.

Shapes: B clips, T segments, C classes.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from momentgraph.models.baselines.settings import CentredSettings
from momentgraph.models.common.footage import TUNING_CLIPS, best_threshold, classes_overlap, stream_means
from momentgraph.models.common.functional import smoothed
from momentgraph.models.events import EventModel
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.loading import Loader

CONTEXT_SHARE, CONTEXT_WIDTH = 0.3, 4  # of a second Gaussian, so many times as wide
SPREAD_CLIPS = 200
BEATEN = 20.0
THRESHOLDS = sorted((step / 8 for step in range(-12, 17)), key=abs)  # around the usual one


class Centred(EventModel):
    """Centres features and prompts, smooths their cosines over time, and thresholds the weaker modality."""

    Settings = CentredSettings
    threshold: Tensor
    is_exclusive: Tensor

    def __init__(self, settings: CentredSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.register_buffer("threshold", torch.tensor(1.5))  # in deviations of the cosines
        self.register_buffer("is_exclusive", torch.tensor(False))
        self.centres, self.spreads = dict[str, Tensor](), dict[str, Tensor]()

    def calibrate(self, training: ClipLoader) -> None:
        self.is_exclusive.fill_(not classes_overlap(training.examples))

    def conclude(self, validation: ClipLoader) -> None:
        clips = validation.sample(TUNING_CLIPS).examples
        self.threshold += best_threshold(self.predict(clips, validation), clips, THRESHOLDS)

    def survey(self, footage: Loader[ClipExample, ClipBatch]) -> None:
        self.centres, sample = stream_means(footage), footage.sample(SPREAD_CLIPS)
        for name in self.centres:
            squares = [self.cosines(batch, name).square().mean(dim=-1) * batch.mask for batch in sample]
            total = torch.stack([own.sum() for own in squares]).sum()
            self.spreads[name] = (total / sum(map(len, sample.examples))).sqrt().clamp(min=1e-3)

    def cosines(self, batch: ClipBatch, name: str) -> Tensor:
        """One stream's centred cosines to the centred prompts: (B, T, C)."""
        prompts = batch.prompts[name][:-1] - batch.prompts[name].mean(dim=0)
        rows = batch.streams[name] - self.centres[name]
        return functional.normalize(rows, dim=-1, eps=1e-4) @ functional.normalize(prompts, dim=-1).T

    def answer(self, batch: ClipBatch) -> Tensor:
        curves, width = [], self.settings.smoothing
        for name in batch.streams:
            own = self.cosines(batch, name) / self.spreads[name]
            near, far = (smoothed(own, batch.mask, deviation) for deviation in (width, CONTEXT_WIDTH * width))
            curves.append(near.lerp(far, CONTEXT_SHARE))
        weaker = torch.stack(curves).amin(dim=0)
        # Where classes exclude each other, all but the best are put far below any threshold.
        is_beaten = self.is_exclusive & (weaker < weaker.amax(dim=-1, keepdim=True))
        return weaker - self.threshold - BEATEN * is_beaten
