"""The `demo` section of a generated data set."""

from pydantic import Field, NonNegativeInt

from momentgraph.settings import Settings


class DemoSettings(Settings):
    videos: int = Field(ge=12)
    seed: NonNegativeInt = 0
