"""VSLNet's settings. The defaults are its makers', but for the schedule, which is linear there."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from momentgraph.models.settings import AttentionSettings


class VslNetSettings(AttentionSettings):
    name = "vslnet"
    implementation = "momentgraph.models.vslnet.model:VslNet"

    epochs: PositiveInt = 100
    learning_rate: PositiveFloat = 1e-4
    batch_size: PositiveInt = 16
    schedule: Literal["constant", "cosine"] = "cosine"
    weight_decay: NonNegativeFloat = 0.01
    width: PositiveInt = 128
    dropout: float = Field(0.2, ge=0, lt=1)
    highlight_weight: NonNegativeFloat = 5.0
    highlight_extension: NonNegativeFloat = 0.1  # of the moment's length, on each side
