"""The event baselines that learn nothing."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from momentgraph.models.base import Model
from momentgraph.models.common.event_settings import TrainingFreeSettings
from momentgraph.tasks.events.examples import ClipExample


class Background(Model[ClipExample]):
    """Says that nothing ever happens."""

    def answer(self, examples: Sequence[ClipExample]) -> list[NDArray]:
        return [np.full(len(clip.visual), clip.prompts.background) for clip in examples]


class TrainingFree(Model[ClipExample]):
    """A segment holds a class if its sound and its picture are both nearest to that class's prompt.

    Under the benchmark's official rule, all such segments take the class of the earliest.
    """

    def __init__(self, settings: TrainingFreeSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.rule = settings.rule

    def answer(self, examples: Sequence[ClipExample]) -> list[NDArray]:
        answers = []
        for clip in examples:
            heard = (np.asarray(clip.audio) @ clip.prompts.audio.T).argmax(axis=1)
            seen = (np.asarray(clip.visual) @ clip.prompts.visual.T).argmax(axis=1)
            agree = heard == seen
            label = seen[agree.argmax()] if self.rule == "official" else seen
            answers.append(np.where(agree, label, clip.prompts.background))
        return answers
