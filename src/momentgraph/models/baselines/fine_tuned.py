"""OV-AVEBench's fine-tuned baseline: one temporal layer for each modality, then cosines to the prompts.

Shapes: B clips, T segments, D width, C classes with background. Equation numbers are the HSCHG paper's.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.decoding import JointDecoder
from momentgraph.models.common.event_model import EventModel
from momentgraph.models.common.event_settings import FineTunedSettings
from momentgraph.models.hschg.losses import segment_loss
from momentgraph.tasks.events.examples import ClipExample

ATTENTION_WIDTH, FEED_WIDTH = 256, 512
TUNING_CLIPS = 1000


class Segments(NamedTuple):
    audio: Tensor  # (B, T, D)
    visual: Tensor  # (B, T, D)
    real: Tensor  # (B, T), false on padding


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

    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        query, key, value = self.query_key_value(x).chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(query, key, value, attn_mask=real[:, None])
        x = self.attention_norm(x + self.merge(attended))
        return self.feed_norm(x + self.feed(x))


def class_scores(audio_cosines: Tensor, visual_cosines: Tensor) -> Tensor:
    """Eq. 23 before its softmax, stretched over each segment's classes to [0, 1] as the benchmark does."""
    # The constant bounds the root's slope just above zero.
    agreement = ((audio_cosines * visual_cosines).relu() + 1e-8).sqrt()
    lowest, highest = agreement.amin(dim=-1, keepdim=True), agreement.amax(dim=-1, keepdim=True)
    return (agreement - lowest) / (highest - lowest + 1e-8)


class FineTuned(EventModel):
    def __init__(self, settings: FineTunedSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.settings = settings
        self.audio_layer, self.visual_layer = TemporalLayer(widths["audio"]), TemporalLayer(widths["visual"])
        if widths["audio"] == widths["visual"]:  # the benchmark starts both from one copy
            self.visual_layer.load_state_dict(self.audio_layer.state_dict())
        self.decoder = JointDecoder() if settings.decoding == "joint" else None

    def calibrate(self, training: Sequence[ClipExample]) -> None:
        if self.decoder:
            self.decoder.calibrate(training)

    @torch.no_grad()
    def conclude(self, validation: Sequence[ClipExample]) -> None:
        """Joint decoding begins here, so that it has the very weights that the plain model would."""
        if self.decoder:
            clips = validation[:: len(validation) // TUNING_CLIPS + 1]
            evidence = [(self.eval().evidence(batch), self.real(batch)) for batch in self.batches(clips)]
            self.decoder.adjust(evidence, [np.asarray(clip.targets) for clip in clips])

    def temporal(self, examples: Sequence[ClipExample]) -> Segments:
        real = self.real(examples)
        audio = self.settings.audio_scale * self.stack([clip.audio for clip in examples])
        visual = self.settings.visual_scale * self.stack([clip.visual for clip in examples])
        return Segments(self.audio_layer(audio, real), self.visual_layer(visual, real), real)

    def encode(self, examples: Sequence[ClipExample]) -> Segments:
        return self.temporal(examples)

    def scores(self, segments: Segments, examples: Sequence[ClipExample]) -> Tensor:
        """Eq. 21 to 23: (B, T, C)."""
        prompts = examples[0].prompts
        # Classes differ in a cosine's third digit, which bfloat16 lacks.
        with torch.autocast(self.anchor.device.type, enabled=False):
            return class_scores(
                functional.normalize(segments.audio, dim=-1) @ self.tensor(prompts.audio).T,
                functional.normalize(segments.visual, dim=-1) @ self.tensor(prompts.visual).T,
            )

    def classification_loss(self, segments: Segments, examples: Sequence[ClipExample]) -> Tensor:
        logits = self.scores(segments, examples) / self.settings.temperature
        return segment_loss(logits, self.targets(examples), segments.real)

    def losses(self, examples: Sequence[ClipExample]) -> dict[str, Tensor]:
        return {"segment": self.classification_loss(self.encode(examples), examples)}

    def evidence(self, examples: Sequence[ClipExample]) -> Tensor:
        """Each class's log odds against background: (B, T, C - 1)."""
        logits = self.scores(self.encode(examples), examples) / self.settings.temperature
        return logits[..., :-1] - logits[..., -1:]

    def answer(self, examples: Sequence[ClipExample]) -> list[NDArray]:
        if self.decoder and self.decoder.is_adjusted:
            return self.decoder.decode(self.evidence(examples), self.real(examples))
        scores = self.scores(self.encode(examples), examples)
        # Where sound and picture agree on no class all scores tie at 0, and that is background.
        best = torch.where(scores.amax(dim=-1) > 0, scores.argmax(dim=-1), examples[0].prompts.background)
        return [row[: len(clip.visual)] for row, clip in zip(best.cpu().numpy(), examples, strict=True)]
