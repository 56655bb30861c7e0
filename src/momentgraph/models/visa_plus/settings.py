"""The settings of `visa-plus`."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from momentgraph.extractors.settings import ExtractorSettings
from momentgraph.models.settings import GroundingSettings

GRAPH_INPUTS = ("actions", "objects", "words")


class VisaPlusSettings(GroundingSettings):
    name = "visa-plus"
    implementation = "momentgraph.models.visa_plus.model:VisaPlus"
    figures = "momentgraph.models.common.grounding_figures:draw_graphs"

    similarity: bool = True  # read the visual stream's similarity to the sentence, if it has a text side
    streams: tuple[str, ...] = ("visual",)  # in which it learns what sentences look like
    place: bool = True  # also learn where in a video each sentence's moment tends to lie
    epochs: PositiveInt = 12
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 1.0
    width: PositiveInt = 32
    members: PositiveInt = 3  # span heads, whose distributions are averaged
    dropout: float = Field(0.1, ge=0, lt=1)
    mixed_precision: Literal[False] = False  # cosines differ in their third digit, which bfloat16 lacks

    @model_validator(mode="after")
    def _streams_hold_vectors(self) -> Self:
        if others := set(self.streams).intersection(["sentence", *GRAPH_INPUTS]):
            raise ValueError(
                f"streams names streams of vectors, such as visual or audio, and not {min(others)}"
            )
        if not (self.streams or self.similarity):
            raise ValueError("without similarity, streams must name at least one")
        return self

    @property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        pretrained = ("visual", "sentence") if self.similarity else ()
        return tuple(dict.fromkeys([*pretrained, *self.streams, *GRAPH_INPUTS]))

    def objections(self, extractors: Mapping[str, ExtractorSettings]) -> list[str]:
        return [] if self.streams else super().objections(extractors)
