"""The grounding models' sections. Defaults are the paper's, or docs/grounding.md's where it is silent."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from momentgraph.training.settings import ModelSettings, TrainingSettings


class ConstantSettings(ModelSettings):
    name = "constant"
    task = "grounding"
    implementation = "momentgraph.grounding.baselines:Constant"


class VerbPriorSettings(ModelSettings):
    name = "verb-prior"
    task = "grounding"
    implementation = "momentgraph.grounding.baselines:VerbPrior"


class WholeVideoSettings(ModelSettings):
    name = "whole-video"
    task = "grounding"
    implementation = "momentgraph.grounding.baselines:WholeVideo"


class SimilaritySettings(ModelSettings):
    name = "similarity"
    task = "grounding"
    implementation = "momentgraph.grounding.baselines:Similarity"
    inputs = ("visual", "sentence")


class VisaSettings(TrainingSettings):
    name = "visa"
    task = "grounding"
    implementation = "momentgraph.grounding.visa:Visa"
    inputs = ("visual", "actions", "objects", "words")

    epochs: PositiveInt = 30
    learning_rate: PositiveFloat = 1e-4
    gradient_clip: PositiveFloat = 1.0
    width: PositiveInt = 384
    layers: PositiveInt = 2
    heads: PositiveInt = 8
    event_nodes: PositiveInt = 4
    segment_seconds: PositiveFloat = 32 / 24
    max_segments: PositiveInt = 128
    clips_per_segment: PositiveInt = 2
    actions_per_segment: int = Field(3, ge=1, le=10)
    objects_per_segment: int = Field(5, ge=1, le=10)
    dropout: float = Field(0.1, ge=0, lt=1)
    smooth_l1_beta: NonNegativeFloat = 0.05
    kl_weight: NonNegativeFloat = 1.0

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


GROUNDING_MODELS = (ConstantSettings, VerbPriorSettings, WholeVideoSettings, SimilaritySettings, VisaSettings)
GROUNDING_VARIANTS: dict[str, dict[str, object]] = {}
BLIND_MODELS = ("whole-video", "constant", "verb-prior")
