"""What the event models that learn have in common."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from momentgraph.models.base import Model
from momentgraph.tasks.events.examples import TRAINING_SEGMENTS, ClipExample


class EventModel(Model[ClipExample]):
    def prediction_batch(self, examples: Sequence[ClipExample]) -> int:
        """Long videos go fewer at a time, so that a batch needs no more memory than one in training."""
        longest = max((len(clip.visual) for clip in examples), default=0)
        usual = super().prediction_batch(examples)
        return max(usual * TRAINING_SEGMENTS // max(longest, TRAINING_SEGMENTS), 1)

    def real(self, examples: Sequence[ClipExample]) -> Tensor:
        """(B, T), false on padding."""
        return self.stack([np.ones(len(clip.visual), bool) for clip in examples])

    def targets(self, examples: Sequence[ClipExample]) -> Tensor:
        """(B, T) class ids."""
        return self.stack([np.asarray(clip.targets, np.int64) for clip in examples])
