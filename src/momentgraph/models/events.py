"""The base of every event model. Shapes: B clips, T segments, C classes."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.base import PREDICTION_BATCH, Model
from momentgraph.models.settings import EventSettings
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.loading import FeatureCache, Loader
from momentgraph.utils.errors import InputError


class EventModel(Model[ClipExample, ClipBatch]):
    Settings: ClassVar[Any] = EventSettings

    def answer(self, batch: ClipBatch) -> Tensor:
        """(B, T, C) scores, like logits: a segment holds every class that scores above 0."""
        raise NotImplementedError

    def survey(self, footage: Loader[ClipExample, ClipBatch]) -> None:
        """Before answering, measure all the footage that is searched, without its labels."""

    @torch.no_grad()
    def predict(
        self, examples: Sequence[ClipExample], loader: Loader[ClipExample, ClipBatch] | None = None
    ) -> list[NDArray]:
        if examples:
            self.survey((loader or self.loader(())).over(examples, with_truth=False))
        return super().predict(examples, loader)

    def loader(self, examples: Sequence[ClipExample]) -> ClipLoader:
        """It keeps no features, since no two clips share any. Training gives it a cache."""
        size = min(PREDICTION_BATCH, self.no_grad_batch)
        return ClipLoader(
            examples, self.settings.inputs, self.anchor.device, size, FeatureCache(host_bytes=0)
        )

    def unpad(self, answers: Tensor, batch: ClipBatch) -> list[NDArray]:
        shape = (*batch.mask.shape, len(batch.video_prompts))
        if answers.shape != shape or not answers.is_floating_point():
            raise InputError(
                f"{self.settings.name} must answer (B, T, C) scores, here {shape}, without the background; "
                f"it gave {tuple(answers.shape)} of {answers.dtype}"
            )
        clips = batch.unpadded(answers.float().cpu())
        if any(own.isnan().any() for own in clips):
            raise InputError(f"{self.settings.name} answered with NaN")
        return [own.numpy() for own in clips]


def best_class(scores: Tensor) -> Tensor:
    """Turn (B, T, C + 1) scores, background's last, into an answer that names one class at most.

    Each class gets its lead over the best of the others.
    """
    first, second = scores.topk(2).values.split(1, dim=-1)
    return (scores - torch.where(scores == first, second, first))[..., :-1]


def decided(scores: Tensor, ids: Tensor) -> Tensor:
    """Turn (B, T) class ids, with C for background, into an answer that is ranked by (B, T, C) scores."""
    is_chosen = ids[..., None] == torch.arange(scores.shape[-1], device=ids.device)
    return scores / (2 + 2 * scores.abs()) + torch.where(is_chosen, 0.5, -0.5)
