"""The grounding models' sections. Defaults are the paper's, or docs/grounding.md's where it is silent."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from momentgraph.models.settings import ModelSettings, TrainingSettings

FIGURES = "momentgraph.models.common.grounding_figures:draw"


class ConstantSettings(ModelSettings):
    name = "constant"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:Constant"


class VerbPriorSettings(ModelSettings):
    name = "verb-prior"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:VerbPrior"


class WholeVideoSettings(ModelSettings):
    name = "whole-video"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:WholeVideo"


class SimilaritySettings(ModelSettings):
    name = "similarity"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:Similarity"
    figures = FIGURES
    inputs = ("visual", "sentence")


class GraphSettings(TrainingSettings):
    """What the models that build both graphs share."""

    task = "grounding"
    figures = FIGURES

    gradient_clip: PositiveFloat = 1.0
    width: PositiveInt = 384
    segment_seconds: PositiveFloat = 32 / 24
    max_segments: PositiveInt = 128
    clips_per_segment: PositiveInt = 2
    actions_per_segment: int = Field(3, ge=1, le=10)
    objects_per_segment: int = Field(5, ge=1, le=10)
    dropout: float = Field(0.1, ge=0, lt=1)


class VisaSettings(GraphSettings):
    name = "visa"
    implementation = "momentgraph.models.visa.model:Visa"
    inputs = ("visual", "actions", "objects", "words")

    epochs: PositiveInt = 30
    learning_rate: PositiveFloat = 1e-4
    layers: PositiveInt = 2
    heads: PositiveInt = 8
    event_nodes: PositiveInt = 4
    smooth_l1_beta: NonNegativeFloat = 0.05
    kl_weight: NonNegativeFloat = 1.0
    span_from: Literal["mean", "spread"] = "mean"  # of the attention over time; the MLP corrects that span
    aligned_start: bool = False  # start both graphs in one space, so that equal words match before training

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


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


class VisaPlusSettings(GraphSettings):
    name = "visa-plus"
    implementation = "momentgraph.models.visa_plus.model:VisaPlus"
    inputs = ("visual", "sentence", "actions", "objects", "words")

    epochs: PositiveInt = 12
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    width: PositiveInt = 32
    members: PositiveInt = 3  # span heads, whose distributions are averaged
    segment_seconds: PositiveFloat = 1.0
    clips_per_segment: PositiveInt = 1
    mixed_precision: Literal[False] = False  # cosines differ in their third digit, which bfloat16 lacks


GROUNDING_MODELS = (
    WholeVideoSettings,
    ConstantSettings,
    VerbPriorSettings,
    SimilaritySettings,
    VisaSettings,
    VisaAsslSettings,
    VisaPlusSettings,
)
GROUNDING_VARIANTS: dict[str, dict[str, object]] = {
    "visa-assl-no-masked-labels": {"base": "visa-assl", "masked_weight": 0},
    "visa-assl-no-consistency": {"base": "visa-assl", "consistency_weight": 0},
    "visa-assl-no-ssm": {"base": "visa-assl", "masked_weight": 0, "consistency_weight": 0},
    "visa-assl-no-average": {"base": "visa-assl", "target_decay": 0},
    "visa-assl-no-sharpening": {"base": "visa-assl", "temperature": 1},
    "visa-assl-no-adaptation": {"base": "visa-assl", "adaptation_weight": 0},
    "visa-assl-fixed-margin": {"base": "visa-assl", "soft_margin": False},
}
BLIND_MODELS = ("whole-video", "constant", "verb-prior")
