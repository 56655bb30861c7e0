"""Where a data set's files come from."""

from pathlib import Path

from pydantic import Field, NonNegativeInt, model_validator

from momentgraph.settings import Settings


class DemoSettings(Settings):
    videos: int = Field(ge=12)
    seed: NonNegativeInt = 0


class SourceSettings(Settings):
    """A folder of videos and its annotations, or `demo` to have both generated."""

    videos: Path | None = None
    annotations: Path | tuple[Path, ...] | None = None
    demo: DemoSettings | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> "SourceSettings":
        if [bool(self.videos), bool(self.annotations)] != [not self.demo] * 2:
            raise ValueError("give both `videos` and `annotations`, or else `demo` alone")
        return self
