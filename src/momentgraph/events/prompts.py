"""The texts that stand for classes: the bare name, as in OV-AVEBench."""

from collections.abc import Iterable, Sequence

from momentgraph.datasets.records import Clip
from momentgraph.events.examples import Prompts
from momentgraph.features.text_table import TextTable

BACKGROUND_PROMPT = "other"
VIDEO_PROMPT = "a full video of {}"


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels})


def prompt_texts(classes: Sequence[str]) -> list[str]:
    """All that `prompts_for` looks up."""
    return [*classes, BACKGROUND_PROMPT, *map(VIDEO_PROMPT.format, classes)]


def prompts_for(classes: Sequence[str], audio: TextTable, visual: TextTable) -> Prompts:
    """From the text vectors in each stream's space."""
    names = [*classes, BACKGROUND_PROMPT]
    return Prompts(audio[names], visual[names], visual[[VIDEO_PROMPT.format(name) for name in classes]])
