"""The base of every grounding model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.base import PREDICTION_BATCH, Model
from momentgraph.models.common import windows
from momentgraph.models.settings import GroundingSettings, ModelSettings
from momentgraph.tasks.grounding.batches import QueryBatch, QueryLoader, Segmentation
from momentgraph.tasks.grounding.examples import SPANS_KEPT, QueryExample
from momentgraph.tasks.grounding.windows import window_length
from momentgraph.tasks.loading import Loader
from momentgraph.utils.devices import to_device
from momentgraph.utils.errors import InputError

LEAST_PRESENCE = 0.1  # low, since a wrong "not found" hides the right answer


class GroundingModel(Model[QueryExample, QueryBatch]):
    Settings: ClassVar[Any] = GroundingSettings
    window_seconds: Tensor  # a longer video is trained on and answered in windows

    def __init__(self, settings: ModelSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        pools = isinstance(settings, GroundingSettings) and not settings.any_length
        self.register_buffer("window_seconds", torch.tensor(math.inf), persistent=pools)

    def answer(self, batch: QueryBatch) -> Tensor:
        """(B, K, 3): the start and end in seconds and the score of K spans, best first. NaN marks no span."""
        raise NotImplementedError

    def answer_with_presence(self, batch: QueryBatch) -> tuple[Tensor, Tensor | None]:
        """The answer, and the (B,) probabilities that each video shows its query, if the model can tell.

        A model that can is taken to give scores that compare across the windows of a long video.
        """
        return self.answer(batch), None

    def search(self, query: QueryExample, vague: NDArray | None, count: int) -> NDArray:
        """Up to `count` ranked spans of a long video, for a model that declares `any_length`.

        `vague` holds the vectors of sentences that fit any video, where the frames have a text encoder.
        """
        return self.predict([query])[0][:count]

    def is_found(
        self,
        query: QueryExample,
        best: NDArray,
        presence: float | None,
        vague: NDArray | None,
        threshold: float | None,
    ) -> bool:
        """Whether `locate` gives its spans, the first of which is `best`, or says "not found"."""
        return presence is None or presence >= (threshold or LEAST_PRESENCE)

    def loader(self, examples: Sequence[QueryExample]) -> QueryLoader:
        own, cut = self.settings, None
        if isinstance(own, GroundingSettings):
            slots = {"actions": own.actions_per_segment, "objects": own.objects_per_segment}
            cut = Segmentation(own.segment_seconds, own.max_segments, own.clips_per_segment, slots)
        size = min(PREDICTION_BATCH, self.no_grad_batch)
        window = float(self.window_seconds)
        return QueryLoader(
            examples,
            own.inputs,
            self.anchor.device,
            size,
            length_of=lambda query: min(query.footage.duration_seconds, window),
            segmentation=cut,
            window_seconds=window,
        )

    def training_loader(self, examples: Sequence[QueryExample]) -> QueryLoader:
        """Choose the length of the windows from the training moments, and load them."""
        if isinstance(own := self.settings, GroundingSettings) and not own.any_length:
            self.window_seconds.fill_(window_length(examples, own.segment_seconds, own.max_segments))
        return self.loader(examples)

    def predict(
        self, examples: Sequence[QueryExample], loader: Loader[QueryExample, QueryBatch] | None = None
    ) -> list[NDArray]:
        return self.predict_with_presence(examples, cast(QueryLoader | None, loader))[0]

    def predict_with_presence(
        self, queries: Sequence[QueryExample], loader: QueryLoader | None = None
    ) -> tuple[list[NDArray], NDArray | None]:
        """Each query's ranked spans, and the (N,) probabilities of presence if the model gives them."""
        loader = loader or self.loader(())
        whole = self.read_whole([query for query in queries if not loader.is_long(query.footage)], loader)
        answers = [
            windows.search(self, query, loader.windows(query.footage), None, SPANS_KEPT, loader)
            if loader.is_long(query.footage)
            else next(whole)
            for query in queries
        ]
        chances = [chance for _, chance in answers]
        return [spans for spans, _ in answers], None if None in chances else np.array(chances)

    @torch.no_grad()
    def read_whole(
        self, queries: Sequence[QueryExample], loader: QueryLoader
    ) -> Iterator[tuple[NDArray, float | None]]:
        """Yield each query's spans and its chance of presence, from its video in one piece."""
        for batch in loader.over(queries, with_truth=False):
            spans, presence = self.eval().answer_with_presence(batch)
            chances = [None] * len(spans) if presence is None else presence.tolist()
            yield from zip(self.unpad(spans, batch), chances, strict=True)

    def unpad(self, answers: Tensor, batch: QueryBatch) -> list[NDArray]:
        if answers.ndim != 3 or answers.shape[::2] != (len(batch.mask), 3):
            raise InputError(f"{self.settings.name} must answer (B, K, 3) spans, not {tuple(answers.shape)}")
        return [own[np.isfinite(own).all(axis=1)][:SPANS_KEPT] for own in answers.cpu().double().numpy()]


def drawn_spans(batch: QueryBatch) -> Tensor:
    """Draw one of each query's true spans: (B, 2) shares of the duration."""
    drawn = np.array([own[int(torch.randint(len(own), ()))] for own in batch.true_spans()])
    return to_device((torch.from_numpy(drawn) / batch.host.durations[:, None]).float(), batch.mask.device)


def single_spans(shares: Tensor, batch: QueryBatch) -> Tensor:
    """The answer of a model that gives one (B, 2) interval, as shares of the duration, and no confidence."""
    seconds = shares.cpu().double() * batch.host.durations[:, None]
    return torch.cat([seconds, torch.ones_like(seconds[:, :1])], dim=1)[:, None]
