"""`visa-plus`: pretrained and learnt similarities, corrected by both graphs and a span head.

Shapes: B queries, T segments.
"""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor

from momentgraph.models.common.functional import update_average
from momentgraph.models.common.graphs import GraphModel
from momentgraph.models.common.ranking import rank_spans
from momentgraph.models.common.scaling import DirectionWhitening, Principal, Standardising
from momentgraph.models.visa_plus.appearance import LEARNT_CURVES, Appearance
from momentgraph.models.visa_plus.curves import ABSOLUTE, CENTRED, CURVES, RELATIVE, Curves, similarity_curves
from momentgraph.models.visa_plus.network import NetworkInputs, SpanHeads
from momentgraph.models.visa_plus.presence import Presence
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.models.visa_plus.spans import segment_weights, span_targets
from momentgraph.tasks.grounding.batches import QueryBatch, QueryLoader
from momentgraph.tasks.loading import padded
from momentgraph.utils.devices import to_device

CONTENT_AXES = 64
CALIBRATION_QUERIES = 512


class VisaPlus(GraphModel):
    Settings = VisaPlusSettings
    steps: Tensor

    def __init__(self, settings: VisaPlusSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.word_scaling = DirectionWhitening(widths["words"])
        self.has_text = settings.similarity and widths["sentence"] > 0
        self.appearance = (
            Appearance(settings.streams, widths, self.has_text, settings.place) if settings.streams else None
        )
        if self.has_text:
            self.frame_axes, self.sentence_axes = (
                Principal(widths["visual"], CONTENT_AXES) for _ in range(2)
            )
            content = [self.frame_axes.width] * 2
        else:
            assert self.appearance
            content = [
                min(own.width, CONTENT_AXES)
                for own in (self.appearance.stream_axes, self.appearance.text_axes)
            ]
        sets = self.has_text + bool(self.appearance)  # of curves: the pretrained ones, then the learnt ones
        self.across_videos = [own * CURVES + curve for own in range(sets) for curve in (ABSOLUTE, CENTRED)]
        curves = self.has_text * CURVES + bool(self.appearance) * LEARNT_CURVES
        self.curve_scaling = Standardising(curves)
        self.presence_odds = Presence(len(self.across_videos))
        self.network = SpanHeads(settings, curves, content)
        self.average = deepcopy(self.network).requires_grad_(False)  # this one answers
        self.register_buffer("steps", torch.tensor(0))

    @torch.no_grad()
    def calibrate(self, training: QueryLoader) -> None:
        super().calibrate(training)
        batches = list(sample := training.sample(CALIBRATION_QUERIES))
        if self.has_text:
            frames = torch.cat([batch.streams["visual"][batch.mask] for batch in batches])
            sentences = torch.cat([batch.host.sentence for batch in training.reading("sentence")])
            self.frame_axes.fit(frames.cpu().numpy())
            self.sentence_axes.fit(sentences.numpy())
        if self.appearance:
            self.appearance.fit(training, batches)
        self.curve_scaling.fit(torch.cat([self._read(own, True)[0].values[own.mask] for own in batches]))
        self.conclude(sample)  # a validation split of one video has no absent query to fit on

    @torch.no_grad()
    def conclude(self, validation: QueryLoader) -> None:
        """Fit the odds of presence, with other videos' queries as the absent ones."""
        present = validation.sample(CALIBRATION_QUERIES)
        if (absent := present.mismatched()).examples:
            sides = ([self.eval()._infer(batch)[1] for batch in own] for own in (present, absent))
            self.presence_odds.fit(*map(torch.cat, sides))

    def after_step(self) -> None:
        # About the last tenth of training, however short: a fixed decay would freeze a run of few steps.
        self.steps += 1
        update_average(self.average, self.network, self.steps / (self.steps + 9))

    def _read(self, batch: QueryBatch, is_trained_on: bool) -> tuple[Curves, Tensor, Tensor]:
        """All curves, and the main axes of what the (B, T) segments show and the (B,) sentences say."""
        sets = []
        if self.appearance:
            reduced = self.appearance.reduce(batch)
            sets.append(self.appearance(batch, *reduced, is_trained_on))
            shown, said = (own[..., -CONTENT_AXES:] * CONTENT_AXES**0.5 for own in reduced)
        if self.has_text:
            frames, means = batch.streams["visual"], (self.frame_axes.mean, self.sentence_axes.mean)
            sets.insert(0, similarity_curves(frames, batch.sentence, batch.mask, *means))
            shown, said = self.frame_axes(frames), self.sentence_axes(batch.sentence)
        return Curves(torch.cat([own.values for own in sets], dim=-1), sets[0].affinity), shown, said

    def inputs(self, batch: QueryBatch, is_trained_on: bool = False) -> NetworkInputs:
        raw, shown, said = self._read(batch, is_trained_on)
        curves, relative = Curves(self.curve_scaling(raw.values), raw.affinity), raw.values[..., RELATIVE]
        return NetworkInputs(
            self.labels(batch), batch.mask, self.phrases(batch), curves, relative, shown, said[:, None]
        )

    def losses(self, batch: QueryBatch) -> dict[str, Tensor]:
        """The cross-entropy to a distribution that favours the spans near a true one."""
        targets = to_device(
            padded(list(map(span_targets, batch.grids(), batch.true_spans()))), batch.mask.device
        )
        log_chances = self.network(self.inputs(batch, is_trained_on=True))
        return {"spans": -(targets * log_chances).sum(dim=(2, 3)).mean()}

    def answer(self, batch: QueryBatch) -> Tensor:
        """Ranked spans. A score s is the chance that the span is right, rather than the query absent.

        Its odds s / (1 - s) are the odds of presence times the chance that the span is a hit (IoU 0.5)
        if the query is present. Both factors mean the same in any footage, so scores compare across the
        windows of a long video and across videos. Several right spans in one footage share the second factor.
        """
        return self.answer_with_presence(batch)[0]

    def answer_with_presence(self, batch: QueryBatch) -> tuple[Tensor, Tensor]:
        chances, evidence = self._infer(batch)
        (rows, hits), present = rank_spans(chances), self.presence_odds(evidence)
        # The choice of a span also weighs IoU 0.7, so a later one can hold a little more at 0.5.
        scores = (present[:, None] + hits.log()).cpu().double().sigmoid().cummin(dim=1).values
        seconds = batch.host.times.gather(1, rows.cpu())  # the first segment's start and the last one's end
        spans = torch.cat([seconds, scores.masked_fill(scores == 0, torch.nan)[..., None]], dim=-1)
        return spans, present.cpu().double().sigmoid()

    def alignment(self, batch: QueryBatch) -> Tensor:
        return self.average.matching(self.labels(batch), batch.mask, self.phrases(batch)).alignment()

    def _infer(self, batch: QueryBatch) -> tuple[Tensor, Tensor]:
        """The (B, T, T) spans' chances, and the similarities averaged over where the moment may be."""
        inputs = self.inputs(batch)
        chances = self.average(inputs).exp().mean(dim=0)
        return chances, (segment_weights(chances)[:, None] @ inputs.curves.values[..., self.across_videos])[
            :, 0
        ]
