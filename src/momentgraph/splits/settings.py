"""The `split` section of a data set in params.yaml."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from momentgraph.settings import Settings


class Shares(Settings):
    """Relative sizes of regenerated splits, in queries. The defaults are Charades-CG's."""

    train: PositiveFloat = 8281  # validation included
    test_trivial: PositiveFloat = 3096
    novel_composition: PositiveFloat = 3442
    novel_word: PositiveFloat = 695


class SplitSettings(Settings):
    source: Literal["given", "published", "regenerated"] = "given"
    seed: int = Field(0, ge=0)
    validation_share: float = Field(0.1, gt=0, lt=1)  # of the training items, where none are given
    test_share: float = Field(0.2, gt=0, lt=1)  # of all items, where the annotations name no split
    shares: Shares = Shares()

    @model_validator(mode="after")
    def _shares_are_used(self) -> Self:
        if self.shares != Shares() and self.source != "regenerated":
            raise ValueError("shares size regenerated splits only; set source to regenerated")
        return self
