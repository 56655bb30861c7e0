"""What a model declares of itself. It is known without building the model, and loads no PyTorch."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings
from momentgraph.utils.settings import Settings

TaskName = Literal["events", "grounding"]
MODALITIES = ("visual", "audio")


class ModelSettings(Settings):
    """The fields are what params.yaml may set under `models`."""

    name: ClassVar[str]
    implementation: ClassVar[str]  # module:Class
    task: ClassVar[TaskName]
    inputs: ClassVar[tuple[str, ...]] = ()  # the streams that it reads; "sentence" and "words" for a query's
    figures: ClassVar[str | None] = None  # module:function, called with the task, model, split and folder
    any_length: ClassVar[bool] = False  # whether it reads a long video whole, and not in windows
    any_modality: ClassVar[bool] = False  # whether "visual" or "audio" is enough without the other

    def lacking(self, streams: Iterable[str]) -> list[str]:
        """The streams that it cannot do without, and that are not among these."""
        absent = set(self.inputs) - {*streams, *LABEL_ROLES, "words", "sentence"}
        has_enough = self.any_modality and not absent.issuperset(MODALITIES)
        return sorted(absent.difference(MODALITIES) if has_enough else absent)

    def objections(self, extractors: Mapping[str, ExtractorSettings]) -> list[str]:
        """The reasons why this model cannot read these extractors' features."""
        compared = ["visual", "audio"] if self.task == "events" else ["visual"] * ("sentence" in self.inputs)
        return [
            f"compares {role} features with text, and {extractor.name} has no text encoder"
            for role, extractor in extractors.items()
            if role in compared and not extractor.text_encoder
        ]


class TrainingSettings(ModelSettings):
    """The settings of a model that learns by gradient descent, with Adam."""

    epochs: PositiveInt = 10
    learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    steps_per_epoch: PositiveInt | None = None  # in place of one pass over the examples
    gradient_clip: PositiveFloat = 1.0
    schedule: Literal["constant", "cosine"] = "constant"  # of the learning rate, epoch by epoch
    weight_decay: NonNegativeFloat = 0.0  # decoupled, as in AdamW
    mixed_precision: bool = False  # train in bfloat16 where the hardware multiplies it natively


class EventSettings(TrainingSettings):
    task = "events"
    inputs: ClassVar[tuple[str, ...]] = ("visual", "audio")


class GroundingSettings(TrainingSettings):
    task = "grounding"
    inputs: ClassVar[tuple[str, ...]] = ("visual", "words")
    figures = "momentgraph.models.common.grounding_figures:draw_spans"

    segment_seconds: PositiveFloat = 1.0
    max_segments: PositiveInt = 128
    clips_per_segment: PositiveInt = 1
    actions_per_segment: int = Field(3, ge=1, le=10)
    objects_per_segment: int = Field(5, ge=1, le=10)


class AttentionSettings(GroundingSettings):
    """The settings of a grounding model with multi-head attention."""

    width: PositiveInt
    heads: PositiveInt = 8
    dropout: float = Field(0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self
