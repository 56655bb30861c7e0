"""OV-AVEBench's fine-tuned baseline: one temporal layer for each modality, then cosines to the prompts.

Shapes: B clips, T segments, D width, C classes with background. Equation numbers are the HSCHG paper's.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.baselines.settings import FineTunedSettings
from momentgraph.models.common.decoding import JointDecoder
from momentgraph.models.common.footage import TUNING_CLIPS
from momentgraph.models.events import EventModel, best_class, decided
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader

ATTENTION_WIDTH, FEED_WIDTH = 256, 512


class TemporalLayer(nn.Module):
    """Single-head self-attention without positions, then a feed-forward network."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key_value = nn.Linear(width, 3 * ATTENTION_WIDTH)
        self.merge = nn.Linear(ATTENTION_WIDTH, width)
        self.attention_norm = nn.LayerNorm(width)
        self.feed = nn.Sequential(
            nn.Linear(width, FEED_WIDTH), nn.ReLU(), nn.Dropout(0.1), nn.Linear(FEED_WIDTH, width)
        )
        self.feed_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.query_key_value(x).chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask[:, None])
        x = self.attention_norm(x + self.merge(attended))
        return self.feed_norm(x + self.feed(x))


def class_scores(audio_cosines: Tensor, visual_cosines: Tensor) -> Tensor:
    """Eq. 23 before its softmax, stretched over each segment's classes to [0, 1] as the benchmark does."""
    # The constant bounds the root's slope just above zero.
    agreement = ((audio_cosines * visual_cosines).relu() + 1e-8).sqrt()
    lowest, highest = agreement.amin(dim=-1, keepdim=True), agreement.amax(dim=-1, keepdim=True)
    return (agreement - lowest) / (highest - lowest + 1e-8)


class FineTuned(EventModel):
    Settings = FineTunedSettings

    def __init__(self, settings: FineTunedSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.audio_layer, self.visual_layer = TemporalLayer(widths["audio"]), TemporalLayer(widths["visual"])
        if widths["audio"] == widths["visual"]:  # the benchmark starts both from one copy
            self.visual_layer.load_state_dict(self.audio_layer.state_dict())
        self.decoder = JointDecoder() if settings.decoding == "joint" else None

    def calibrate(self, training: ClipLoader) -> None:
        if self.decoder:
            self.decoder.calibrate(training)

    @torch.no_grad()
    def conclude(self, validation: ClipLoader) -> None:
        """Tune joint decoding, which begins only here, so that it has the very weights of the plain model."""
        if self.decoder:
            sample = validation.sample(TUNING_CLIPS)
            self.decoder.adjust([(self.eval().evidence(batch), batch) for batch in sample])

    def temporal(self, batch: ClipBatch) -> tuple[Tensor, Tensor]:
        """The (B, T, D) audio and visual segments after their temporal layers."""
        audio = self.settings.audio_scale * batch.streams["audio"]
        visual = self.settings.visual_scale * batch.streams["visual"]
        return self.audio_layer(audio, batch.mask), self.visual_layer(visual, batch.mask)

    def encode(self, batch: ClipBatch) -> tuple[Tensor, Tensor]:
        """The audio and visual segments that are compared with the prompts."""
        return self.temporal(batch)

    def scores(self, audio: Tensor, visual: Tensor, batch: ClipBatch) -> Tensor:
        """Eq. 21 to 23: (B, T, C)."""
        # Classes differ in a cosine's third digit, which bfloat16 lacks.
        with torch.autocast(audio.device.type, enabled=False):
            return class_scores(
                functional.normalize(audio, dim=-1) @ batch.prompts["audio"].T,
                functional.normalize(visual, dim=-1) @ batch.prompts["visual"].T,
            )

    def segment_loss(self, logits: Tensor, batch: ClipBatch) -> Tensor:
        """Eq. 24: the cross-entropy of (B, T, C) logits, over the segments that are not padding."""
        losses = -(batch.label_shares * logits.float().log_softmax(dim=-1)).sum(dim=-1)
        return (losses * batch.mask).sum() / batch.mask.sum()

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        logits = self.scores(*self.encode(batch), batch) / self.settings.temperature
        return {"segment": self.segment_loss(logits, batch)}

    def evidence(self, batch: ClipBatch) -> Tensor:
        """Each class's log odds against background: (B, T, C - 1)."""
        logits = self.scores(*self.encode(batch), batch) / self.settings.temperature
        return logits[..., :-1] - logits[..., -1:]

    def answer(self, batch: ClipBatch) -> Tensor:
        if self.decoder and self.decoder.is_adjusted:
            return decided(evidence := self.evidence(batch), self.decoder.decode(evidence, batch.mask))
        # Where sound and picture agree on no class all scores tie at 0, and that is background.
        return best_class(self.scores(*self.encode(batch), batch))
