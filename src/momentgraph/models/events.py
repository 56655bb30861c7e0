"""The base of every event model."""

from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.base import PREDICTION_BATCH, Model
from momentgraph.models.settings import EventSettings
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.utils.errors import InputError


class EventModel(Model[ClipExample, ClipBatch]):
    Settings: ClassVar[Any] = EventSettings

    def answer(self, batch: ClipBatch) -> Tensor:
        """(B, T): each segment's class id, or `batch.background`."""
        raise NotImplementedError

    def loader(self, examples: Sequence[ClipExample]) -> ClipLoader:
        size = min(PREDICTION_BATCH, self.no_grad_batch)
        return ClipLoader(examples, self.settings.inputs, self.anchor.device, size)

    def unpad(self, answers: Tensor, batch: ClipBatch) -> list[NDArray]:
        if answers.shape != batch.mask.shape or answers.is_floating_point():
            raise InputError(f"{self.settings.name} must answer (B, T) class ids, not {tuple(answers.shape)}")
        return [own.numpy() for own in batch.unpadded(answers.cpu())]
