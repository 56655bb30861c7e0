"""`visa-plus`: the pretrained similarity, corrected by both graphs and a span head. See docs/grounding.md.

Shapes: B queries, T segments.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.common.averaging import follow
from momentgraph.models.common.graphs import GraphModel, Videos
from momentgraph.models.common.grounding_settings import VisaPlusSettings
from momentgraph.models.common.scaling import DirectionWhitening, Principal, Standardising
from momentgraph.models.visa_plus.curves import ABSOLUTE, CENTRED, CURVES, RELATIVE, Curves, similarity_curves
from momentgraph.models.visa_plus.network import Inputs, Network
from momentgraph.models.visa_plus.presence import Presence, absent_queries
from momentgraph.models.visa_plus.spans import rank_spans, segment_weights, span_targets
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.tasks.grounding.graphs import segment_grid

CONTENT_AXES = 64
CALIBRATION_QUERIES = 512
SIGNS = [ABSOLUTE, CENTRED]


class VisaPlus(GraphModel):
    settings: VisaPlusSettings
    steps: Tensor

    def __init__(self, settings: VisaPlusSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.word_scaling = DirectionWhitening(widths["words"])
        self.frame_axes, self.sentence_axes = (Principal(widths["visual"], CONTENT_AXES) for _ in range(2))
        self.curve_scaling, self.presence_odds = Standardising(CURVES), Presence(len(SIGNS))
        self.network = Network(settings, self.frame_axes.width)
        self.average = deepcopy(self.network).requires_grad_(False)  # this one answers
        self.register_buffer("steps", torch.tensor(0))

    @torch.no_grad()
    def calibrate(self, training: Sequence[QueryExample]) -> None:
        super().calibrate(training)
        sample = _spread(training)
        batches = [(self.videos(batch), batch) for batch in self.batches(sample)]
        self.frame_axes.fit(torch.cat([v.clips.mean(dim=2)[v.real] for v, _ in batches]).cpu().numpy())
        self.sentence_axes.fit(_sentence_vectors(training))
        self.curve_scaling.fit(torch.cat([self._curves(v, batch).values[v.real] for v, batch in batches]))
        self.conclude(sample)  # a validation split of one video has no absent query to fit on

    @torch.no_grad()
    def conclude(self, validation: Sequence[QueryExample]) -> None:
        present = _spread(validation)
        if absent := absent_queries(present):
            self.presence_odds.fit(self._all_signs(present), self._all_signs(absent))

    def after_step(self) -> None:
        # About the last tenth of training, however short: a fixed decay would freeze a run of few steps.
        self.steps += 1
        follow(self.average, self.network, self.steps / (self.steps + 9))

    def _curves(self, videos: Videos, examples: Sequence[QueryExample]) -> Curves:
        frames, sentences = videos.clips.mean(dim=2), self.tensor(_sentence_vectors(examples))
        return similarity_curves(
            frames, sentences, videos.real, self.frame_axes.mean, self.sentence_axes.mean
        )

    def inputs(self, examples: Sequence[QueryExample]) -> Inputs:
        videos = self.videos(examples)
        raw = self._curves(videos, examples)
        shown = self.frame_axes(videos.clips.mean(dim=2))
        said = self.sentence_axes(self.tensor(_sentence_vectors(examples)))[:, None]
        curves, relative = Curves(self.curve_scaling(raw.values), raw.kin), raw.values[..., RELATIVE]
        return Inputs(videos, self.sentences(examples), curves, relative, shown, said)

    def losses(self, examples: Sequence[QueryExample]) -> dict[str, Tensor]:
        """The cross-entropy to a distribution that favours the spans near a true one."""
        targets = self.stack([span_targets(self._grid(query), query.spans) for query in examples])
        return {"spans": -(targets * self.network(self.inputs(examples)).log_chances).sum(dim=(2, 3)).mean()}

    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        """Ranked spans. A score s is the chance that the span is right, rather than the query absent.

        Its odds s / (1 - s) are the odds of `presence` times the chance that the span is a hit (IoU 0.5)
        if the query is present. Both factors mean the same in any footage, so scores compare across the
        windows of a long video and across videos. Several right spans in one footage share the second factor.
        """
        return self._answer(examples)[0]

    @torch.no_grad()
    def predict_with_presence(self, examples: Sequence[QueryExample]) -> tuple[list[NDArray], NDArray]:
        """From one pass of the network."""
        answers, odds = zip(*map(self.eval()._answer, self.batches(examples)), strict=True)
        return [spans for batch in answers for spans in batch], torch.cat(
            odds
        ).cpu().double().sigmoid().numpy()

    def _answer(self, examples: Sequence[QueryExample]) -> tuple[list[NDArray], Tensor]:
        """The spans, and the (B,) log odds of presence."""
        inputs, chances = self._infer(examples)
        rows, hits = rank_spans(chances)
        present = self.presence_odds(self._signs(inputs, chances))
        log_odds = present[:, None] + hits.log()
        # The choice of a span also weighs IoU 0.7, so a later one can hold a little more at 0.5.
        scores = log_odds.cpu().double().sigmoid().cummin(dim=1).values.numpy()
        answers = []
        for query, segments, own in zip(examples, rows.cpu().numpy(), scores, strict=True):
            times, (first, last) = self._grid(query), segments[own > 0].T
            answers.append(np.column_stack([times[first, 0], times[last, 1], own[own > 0]]))
        return answers, present

    def _grid(self, query: QueryExample) -> NDArray[np.float64]:
        return segment_grid(query.footage.duration_seconds, self.settings)

    def presence(self, examples: Sequence[QueryExample]) -> NDArray[np.float64]:
        """(N,) probabilities that each footage shows its query, where half of all queries are present.

        They are calibrated on the validation videos, with other videos' queries as the absent ones. The best
        of many windows is higher by chance alone: for a long video, average the windows' odds.
        """
        return self.predict_with_presence(examples)[1]

    def alignment(self, examples: Sequence[QueryExample]) -> Tensor:
        return self.average(self.inputs(examples)).match.alignment()

    def _infer(self, examples: Sequence[QueryExample]) -> tuple[Inputs, Tensor]:
        inputs = self.inputs(examples)
        return inputs, self.average(inputs).log_chances.exp().mean(dim=0)

    def _all_signs(self, examples: Sequence[QueryExample]) -> Tensor:
        self.eval()
        return torch.cat([self._signs(*self._infer(batch)) for batch in self.batches(examples)])

    def _signs(self, inputs: Inputs, chances: Tensor) -> Tensor:
        """(B, signs): the similarities that compare across videos, averaged over where the moment may be."""
        return (segment_weights(chances)[:, None] @ inputs.curves.values[..., SIGNS])[:, 0]


def _sentence_vectors(examples: Sequence[QueryExample]) -> NDArray[np.float32]:
    return np.array([query.sentence for query in examples], np.float32)


def _spread(examples: Sequence[QueryExample]) -> Sequence[QueryExample]:
    return examples[:: -(-len(examples) // CALIBRATION_QUERIES)]
