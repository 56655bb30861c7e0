"""The result of the split stage."""

from dataclasses import dataclass

TRAIN, VALIDATION = "train", "val"


@dataclass(frozen=True)
class Splits:
    """Query ids (grounding) or video ids (events) by split. All but `train` and `val` are test splits."""

    source: str  # how they were made, as tables state it
    members: dict[str, tuple[str, ...]]

    @property
    def tests(self) -> list[str]:
        return [name for name in self.members if name not in (TRAIN, VALIDATION)]
