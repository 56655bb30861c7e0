"""The settings of `hschg-plus`."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from momentgraph.models.settings import EventSettings


class HschgPlusSettings(EventSettings):
    name = "hschg-plus"
    implementation = "momentgraph.models.hschg_plus.model:HschgPlus"
    figures = "momentgraph.models.hschg_plus.figures:draw"
    any_length = any_modality = True

    epochs: PositiveInt = 8
    steps_per_epoch: PositiveInt | None = 100
    learning_rate: PositiveFloat = 5e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    width: PositiveInt = 16
    radius: PositiveInt = 9  # in segments
    held_out_share: float = Field(0.5, ge=0, le=1)  # of the classes, treated as unseen for each training clip
