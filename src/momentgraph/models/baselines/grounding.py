"""The grounding baselines that need no gradients. All but `Similarity` are blind, and score every span 1."""

import json
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from momentgraph.features.stream import Stream
from momentgraph.models.baselines.settings import (
    ConstantSettings,
    SimilaritySettings,
    VerbPriorSettings,
    WholeVideoSettings,
)
from momentgraph.models.common.similarity import (
    mean_frames,
    ranked_gains,
    ranked_spans,
    spans_in_long_video,
    specific_part,
)
from momentgraph.models.grounding import GroundingModel, single_spans
from momentgraph.models.settings import ModelSettings
from momentgraph.splits.priors import Interval, Prior, blind_priors
from momentgraph.tasks.grounding.batches import QueryBatch, QueryLoader
from momentgraph.tasks.grounding.examples import SPANS_KEPT, QueryExample, prior_inputs

LONGEST_WHOLE_SECONDS = 300.0  # beyond this a moment is too small a part of the video to contrast with it
LEAST_LIKENESS = 0.9  # the best span's similarity to the sentence, as a share of that to vague sentences


class WholeVideo(GroundingModel):
    """Answers with the whole video."""

    Settings = WholeVideoSettings

    def answer(self, batch: QueryBatch) -> Tensor:
        return single_spans(torch.tensor([[0, 1]]), batch)


class Constant(GroundingModel):
    """Answers with the share of a video that is right most often in training."""

    Settings = ConstantSettings
    interval: Tensor
    by_verb: Mapping[str, Interval] = {}

    def __init__(self, settings: ModelSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.register_buffer("interval", torch.tensor([0, 100]))  # in percent, which is exact on its grid

    def calibrate(self, training: QueryLoader) -> None:
        self.take(blind_priors(*prior_inputs(training.examples))["verb-prior"])

    def take(self, prior: Prior) -> None:
        self.interval.copy_(torch.tensor(prior.constant).mul(100).round())

    def answer(self, batch: QueryBatch) -> Tensor:
        start, end = self.interval.tolist()
        prior = Prior((start / 100, end / 100), self.by_verb)
        shares = [prior.guess(parse.content_verb) for parse in batch.parses]
        return single_spans(torch.tensor(shares, dtype=torch.float64), batch)


class VerbPrior(Constant):
    """Has a constant interval for each common verb. It reads that one word, and no picture."""

    Settings = VerbPriorSettings

    def take(self, prior: Prior) -> None:
        super().take(prior)
        self.by_verb = prior.by_verb

    def get_extra_state(self) -> Tensor:
        """The table as JSON bytes, since a model folder's weights hold only tensors."""
        return torch.tensor(list(json.dumps(self.by_verb, sort_keys=True).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self.by_verb = json.loads(bytes(state.tolist()))


class Similarity(GroundingModel):
    """Answers with the stretches of frames most like the sentence, by a pretrained encoder alone.

    Scores rank the spans of one video, and do not compare across videos.
    """

    Settings = SimilaritySettings

    def answer(self, batch: QueryBatch) -> Tensor:
        queries = zip(
            batch.streams["visual"].cpu().numpy(), batch.grids(), batch.host.sentence.numpy(), strict=True
        )
        answers = [
            self._spans(Stream(times, rows[: len(times)]), sentence) for rows, times, sentence in queries
        ]
        return pad_sequence(list(map(torch.tensor, answers)), batch_first=True, padding_value=np.nan)

    def _spans(self, video: Stream, sentence: NDArray[np.float32]) -> NDArray:
        length = self.settings.moment_seconds
        if self.settings.rule == "runs":
            return ranked_gains(video.values @ sentence, video.times)
        if video.times[-1, 1] > LONGEST_WHOLE_SECONDS:
            return spans_in_long_video(video, sentence, SPANS_KEPT, length)
        return ranked_spans(video.values @ sentence, video.times, SPANS_KEPT, video.values, length)

    def search(self, query: QueryExample, vague: NDArray | None, count: int) -> NDArray:
        assert query.sentence is not None and vague is not None
        frames, sentence = query.footage.stream("visual"), specific_part(query.sentence, vague)
        return spans_in_long_video(frames, sentence, count, self.settings.moment_seconds)

    def is_found(
        self,
        query: QueryExample,
        best: NDArray,
        presence: float | None,
        vague: NDArray | None,
        threshold: float | None,
    ) -> bool:
        assert query.sentence is not None and vague is not None
        (frame,) = mean_frames(best[None], query.footage.stream("visual"))
        return bool(query.sentence @ frame >= (threshold or LEAST_LIKENESS) * (vague @ frame).mean())
