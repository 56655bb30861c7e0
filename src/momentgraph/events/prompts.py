"""The texts that stand for classes: the bare name, as in OV-AVEBench."""

from collections.abc import Iterable

from momentgraph.datasets.records import Clip

BACKGROUND_PROMPT = "other"
VIDEO_PROMPT = "a full video of {}"


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels})


def prompt_texts(clips: Iterable[Clip]) -> list[str]:
    classes = class_names(clips)
    return [*classes, BACKGROUND_PROMPT, *map(VIDEO_PROMPT.format, classes)]
