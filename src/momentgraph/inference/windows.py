"""What `locate` needs to read a long video in windows."""

from momentgraph.models.common.windows import search
from momentgraph.models.grounding import GroundingModel
from momentgraph.tasks.grounding.windows import Window, cut_windows

__all__ = ["VAGUE_SENTENCES", "Window", "cut_windows", "predict_with_presence", "search"]

predict_with_presence = GroundingModel.predict_with_presence
VAGUE_SENTENCES = (
    "a video",
    "a person is talking",
    "a man is doing something",
    "a woman is doing something",
    "people are doing something",
    "someone is showing something",
    "a scene from a video",
    "something is happening",
)
