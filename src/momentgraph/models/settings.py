"""What the `models` section has in common for both tasks."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from momentgraph.extractors.settings import ExtractorSettings, Role
from momentgraph.utils.settings import Settings

TaskName = Literal["events", "grounding"]


class ModelSettings(Settings):
    """What is known of a model without loading it."""

    name: ClassVar[str]
    task: ClassVar[TaskName]
    implementation: ClassVar[str]
    figures: ClassVar[str | None] = None  # the function that draws them
    inputs: ClassVar[tuple[str, ...]] = ()  # the roles that it reads; "words" and "sentence" for a query's

    def objections(self, extractors: Mapping[Role, ExtractorSettings]) -> list[str]:
        """Why this model cannot read these extractors' features, if it cannot."""
        compared = ["visual", "audio"] if self.task == "events" else ["visual"] * ("sentence" in self.inputs)
        return [
            f"compares {role} features with text, and {extractor.name} has no text encoder"
            for role, extractor in extractors.items()
            if role in compared and not extractor.text_encoder
        ]


class TrainingSettings(ModelSettings):
    """A model that learns by gradient descent, with Adam."""

    epochs: PositiveInt
    learning_rate: PositiveFloat
    batch_size: PositiveInt = 32
    steps_per_epoch: PositiveInt | None = None  # in place of one pass over the examples
    gradient_clip: PositiveFloat
    schedule: Literal["constant", "cosine"] = "constant"  # of the learning rate, epoch by epoch
    weight_decay: NonNegativeFloat = 0.0  # decoupled, as in AdamW
    mixed_precision: bool = False  # train in bfloat16 where the hardware multiplies it natively
