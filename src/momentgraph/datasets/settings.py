"""Settings of a data set's own."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from momentgraph.utils.settings import Settings

SoundRule = Literal["skip", "fail", "silence"]  # for a video that has no sound, where events need it
# What spans are clipped to: the files' lengths, the annotations' durations, or (outside training) nothing.
Clipping = Literal["measured", "stated", "none"]


class DemoSettings(Settings):
    videos: int = Field(ge=12)
    seed: NonNegativeInt = 0
