"""The settings of `visa-plus`."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from momentgraph.models.settings import GroundingSettings


class VisaPlusSettings(GroundingSettings):
    name = "visa-plus"
    implementation = "momentgraph.models.visa_plus.model:VisaPlus"
    inputs = ("visual", "sentence", "actions", "objects", "words")
    figures = "momentgraph.models.common.grounding_figures:draw_graphs"

    epochs: PositiveInt = 12
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    width: PositiveInt = 32
    members: PositiveInt = 3  # span heads, whose distributions are averaged
    dropout: float = Field(0.1, ge=0, lt=1)
    mixed_precision: Literal[False] = False  # cosines differ in their third digit, which bfloat16 lacks
