"""VISA's and ASSL's settings and ablations. Defaults are the paper's, or else docs/visa.md's."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from momentgraph.models.settings import AttentionSettings


class VisaSettings(AttentionSettings):
    name = "visa"
    implementation = "momentgraph.models.visa.model:Visa"
    inputs = ("visual", "actions", "objects", "words")
    figures = "momentgraph.models.common.grounding_figures:draw_graphs"

    epochs: PositiveInt = 30
    learning_rate: PositiveFloat = 1e-4
    mixed_precision: bool = True
    segment_seconds: PositiveFloat = 32 / 24
    clips_per_segment: PositiveInt = 2
    width: PositiveInt = 384
    layers: PositiveInt = 2
    event_nodes: PositiveInt = 4
    smooth_l1_beta: NonNegativeFloat = 0.05
    kl_weight: NonNegativeFloat = 1.0
    span_from: Literal["votes", "mean", "spread"] = "votes"  # the last two are of a pooled likelihood
    aligned_start: bool = False  # start both graphs in one space, so that equal words match before training


class VisaAsslSettings(VisaSettings):
    """A weight of zero also removes that term's layers and passes."""

    name = "visa-assl"
    implementation = "momentgraph.models.visa.assl:VisaAssl"

    mask_rate: float = Field(0.15, gt=0, le=1)
    masked_weight: NonNegativeFloat = 1.0
    consistency_weight: NonNegativeFloat = 1.0
    target_decay: float = Field(0.995, ge=0, le=1)
    temperature: PositiveFloat = 0.5
    adaptation_weight: NonNegativeFloat = 1.0
    margin: NonNegativeFloat = 0.4
    margin_curve: float = Field(10.0, gt=1)
    soft_margin: bool = True


VARIANTS: dict[str, dict[str, object]] = {
    "visa-assl-no-masked-labels": {"base": "visa-assl", "masked_weight": 0},
    "visa-assl-no-consistency": {"base": "visa-assl", "consistency_weight": 0},
    "visa-assl-no-ssm": {"base": "visa-assl", "masked_weight": 0, "consistency_weight": 0},
    "visa-assl-no-average": {"base": "visa-assl", "target_decay": 0},
    "visa-assl-no-sharpening": {"base": "visa-assl", "temperature": 1},
    "visa-assl-no-adaptation": {"base": "visa-assl", "adaptation_weight": 0},
    "visa-assl-fixed-margin": {"base": "visa-assl", "soft_margin": False},
}
