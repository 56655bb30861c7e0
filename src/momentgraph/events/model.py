"""What the event models that learn have in common."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from momentgraph.events.examples import ClipExample
from momentgraph.training.model import Model


class EventModel(Model[ClipExample]):
    def real(self, examples: Sequence[ClipExample]) -> Tensor:
        """(B, T), false on padding."""
        return self.stack([np.ones(len(clip.visual), bool) for clip in examples])

    def targets(self, examples: Sequence[ClipExample]) -> Tensor:
        """(B, T) class ids."""
        return self.stack([np.asarray(clip.targets, np.int64) for clip in examples])
