"""The `split` section of a data set in params.yaml."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from momentgraph.utils.settings import Settings


class Shares(Settings):
    """Relative sizes of regenerated splits, in queries. The defaults are Charades-CG's."""

    train: PositiveFloat = 8281  # validation included
    test_trivial: PositiveFloat = 3096
    novel_composition: PositiveFloat = 3442
    novel_word: PositiveFloat = 695

    def sizes(self, total: int) -> dict[str, float]:
        whole = sum(share for _, share in self)
        return {split: total * share / whole for split, share in self}


class SplitSettings(Settings):
    source: Literal["given", "published", "regenerated"] = "given"
    seed: int = Field(0, ge=0)
    validation_share: float = Field(0.1, gt=0, lt=1)  # of the training items, where none are given
    test_share: float = Field(0.2, gt=0, lt=1)  # of all items, where the annotations name no split
    report_val: bool = False  # test on the annotations' `val`, even where they have a test split
    shares: Shares = Shares()
    max_item_share: float = Field(0.05, gt=0, le=1)  # of a novel split, for any one pair or word
    easy_iou: float | None = Field(0.9, gt=0, le=1)  # see `without_easy`; null keeps every query

    @model_validator(mode="after")
    def _fields_fit_the_source(self) -> Self:
        for name in ("shares", "max_item_share", "easy_iou"):
            if self.source != "regenerated" and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} shapes regenerated splits only; set source to regenerated")
        return self
