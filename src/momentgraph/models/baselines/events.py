"""The event baselines that learn nothing."""

import torch
from torch import Tensor

from momentgraph.models.baselines.settings import BackgroundSettings, TrainingFreeSettings
from momentgraph.models.events import EventModel, best_class, decided
from momentgraph.tasks.events.batches import ClipBatch


class Background(EventModel):
    """Says that nothing ever happens."""

    Settings = BackgroundSettings

    def answer(self, batch: ClipBatch) -> Tensor:
        return torch.full((*batch.mask.shape, len(batch.video_prompts)), -1.0)


class TrainingFree(EventModel):
    """A segment holds a class if its sound and its picture are both nearest to that class's prompt.

    Under the benchmark's official rule, all such segments take the class of the earliest.
    """

    Settings = TrainingFreeSettings

    def answer(self, batch: ClipBatch) -> Tensor:
        leads = [best_class(rows @ batch.prompts[name].T) for name, rows in batch.streams.items()]
        weaker = torch.stack(leads).amin(dim=0)
        if self.settings.rule == "plain":
            return weaker
        # The benchmark counts agreement on the background too.
        nearest = [(rows @ batch.prompts[name].T).argmax(dim=-1) for name, rows in batch.streams.items()]
        agree = (nearest[0] == nearest[-1]) & batch.mask
        earliest = nearest[0].gather(1, agree.int().argmax(dim=1, keepdim=True))
        return decided(weaker, torch.where(agree, earliest, weaker.shape[-1]))
