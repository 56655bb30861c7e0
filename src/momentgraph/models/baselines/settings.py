"""The baselines' settings."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from momentgraph.models.settings import EventSettings, GroundingSettings, ModelSettings


class BackgroundSettings(ModelSettings):
    name = "background"
    task = "events"
    implementation = "momentgraph.models.baselines.events:Background"


class TrainingFreeSettings(ModelSettings):
    name = "training-free"
    task = "events"
    implementation = "momentgraph.models.baselines.events:TrainingFree"
    inputs = ("visual", "audio")
    any_length = any_modality = True

    rule: Literal["plain", "official"] = "plain"


class CentredSettings(ModelSettings):
    name = "centred"
    task = "events"
    implementation = "momentgraph.models.baselines.centred:Centred"
    inputs = ("visual", "audio")
    any_length = any_modality = True

    smoothing: PositiveFloat = 2.0  # a Gaussian's deviation, in segments


class FineTunedSettings(EventSettings):
    name = "fine-tuned"
    implementation = "momentgraph.models.baselines.fine_tuned:FineTuned"

    learning_rate: PositiveFloat = 5e-5
    gradient_clip: PositiveFloat = 0.8
    mixed_precision: bool = True
    temperature: PositiveFloat = 1.0
    # Stored vectors have length 1; ImageBind hands the benchmark audio of length 20.
    audio_scale: PositiveFloat = 20.0
    visual_scale: PositiveFloat = 1.0
    decoding: Literal["segment", "joint"] = "segment"


class ConstantSettings(ModelSettings):
    name = "constant"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:Constant"


class VerbPriorSettings(ConstantSettings):
    name = "verb-prior"
    implementation = "momentgraph.models.baselines.grounding:VerbPrior"


class WholeVideoSettings(ModelSettings):
    name = "whole-video"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:WholeVideo"


class SimilaritySettings(ModelSettings):
    name = "similarity"
    task = "grounding"
    implementation = "momentgraph.models.baselines.grounding:Similarity"
    figures = GroundingSettings.figures
    inputs = ("visual", "sentence")
    any_length = True

    rule: Literal["contrast", "runs"] = "contrast"
    moment_seconds: PositiveFloat | None = None  # how long moments usually last, if that is known

    @model_validator(mode="after")
    def _the_length_is_used(self) -> Self:
        if self.moment_seconds and self.rule == "runs":
            raise ValueError("the runs rule takes no moment_seconds; set rule to contrast")
        return self


VARIANTS = {
    "training-free-official": {"base": "training-free", "rule": "official"},
    "fine-tuned-t0.1": {"base": "fine-tuned", "temperature": 0.1},
}
