"""The event baselines that learn nothing."""

import torch
from torch import Tensor

from momentgraph.models.baselines.settings import BackgroundSettings, TrainingFreeSettings
from momentgraph.models.events import EventModel
from momentgraph.tasks.events.batches import ClipBatch


class Background(EventModel):
    """Says that nothing ever happens."""

    Settings = BackgroundSettings

    def answer(self, batch: ClipBatch) -> Tensor:
        return torch.full(batch.mask.shape, batch.background)


class TrainingFree(EventModel):
    """A segment holds a class if its sound and its picture are both nearest to that class's prompt.

    Under the benchmark's official rule, all such segments take the class of the earliest.
    """

    Settings = TrainingFreeSettings

    def answer(self, batch: ClipBatch) -> Tensor:
        heard, seen = ((batch.streams[n] @ batch.prompts[n].T).argmax(dim=-1) for n in ("audio", "visual"))
        agree = (heard == seen) & batch.mask
        if self.settings.rule == "official":
            seen = seen.gather(1, agree.int().argmax(dim=1, keepdim=True))
        return torch.where(agree, seen, batch.background)
