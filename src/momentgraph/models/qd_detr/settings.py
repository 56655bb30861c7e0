"""QD-DETR's settings. The defaults are its makers', but for the precision."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from momentgraph.models.settings import AttentionSettings


class QdDetrSettings(AttentionSettings):
    name = "qd-detr"
    implementation = "momentgraph.models.qd_detr.model:QdDetr"

    epochs: PositiveInt = 200
    learning_rate: PositiveFloat = 1e-4
    gradient_clip: PositiveFloat = 0.1
    weight_decay: NonNegativeFloat = 1e-4
    mixed_precision: bool = True
    width: PositiveInt = 256
    input_dropout: float = Field(0.5, ge=0, lt=1)
    layers: PositiveInt = 2  # in each of the two encoders and in the decoder
    anchors: int = Field(10, ge=1, le=1_000)
    saliency_weight: NonNegativeFloat = 1.0

    @model_validator(mode="after")
    def _width_holds_two_codes(self) -> Self:
        if self.width % 4:
            raise ValueError(f"width {self.width} is not a multiple of 4")
        return self
