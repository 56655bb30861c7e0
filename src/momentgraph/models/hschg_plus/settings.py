"""The settings of `hschg-plus`."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from momentgraph.models.settings import EventSettings


class HschgPlusSettings(EventSettings):
    name = "hschg-plus"
    implementation = "momentgraph.models.hschg_plus.model:HschgPlus"
    figures = "momentgraph.models.hschg_plus.figures:draw"
    any_length = any_modality = True

    epochs: PositiveInt = 8
    steps_per_epoch: PositiveInt | None = 100
    learning_rate: PositiveFloat = 1e-2
    batch_size: PositiveInt = 12
    schedule: Literal["constant", "cosine"] = "cosine"
    width: PositiveInt = 16
    radius: PositiveInt = 9  # in segments
    whitening: NonNegativeFloat = 0.15  # of the features, where classes overlap
    recentre: bool = True  # on the footage that is searched
    # The least chance, at each segment, that another class follows where classes exclude each other.
    class_change: float = Field(0.02, ge=0, lt=1)
    held_out_share: float = Field(0.5, ge=0, le=1)  # of the classes, treated as unseen for each training clip
