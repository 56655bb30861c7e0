"""What the models that build a video graph and a language graph share.

Both graphs have the same layout. Nodes come in G groups, which are a video's segments or a sentence's
predicate structures, and each group has slots for actions and for objects.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.models.common.scaling import Whitening
from momentgraph.models.grounding import GroundingModel
from momentgraph.models.settings import GroundingSettings
from momentgraph.tasks.grounding.batches import Labels, Nodes, QueryBatch, QueryLoader


def join(*levels: Nodes) -> Nodes:
    return Nodes(torch.cat([n.states for n in levels], dim=-2), torch.cat([n.mask for n in levels], dim=-1))


class GraphModel(GroundingModel):
    def __init__(self, settings: GroundingSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.word_scaling = Whitening(widths["words"])

    def calibrate(self, training: QueryLoader) -> None:
        phrases = []
        for batch in training.reading("words"):
            states, mask = join(batch.host.predicates.flat(), batch.host.arguments.flat())
            phrases.append(states[mask])
        self.word_scaling.fit(torch.cat(phrases).numpy())

    def alignment(self, batch: QueryBatch) -> Tensor:
        """The learnt correspondence of each segment's actions and objects to the sentence's: (B, T, S, Nh).

        Both axes of nodes run actions first, and the sentence's objects run structure by structure.
        """
        raise NotImplementedError

    def labels(self, batch: QueryBatch) -> list[Labels]:
        """The videos' actions and objects, with whitened word vectors."""
        levels = (batch.labels[role] for role in LABEL_ROLES)
        return [level._replace(vectors=self.word_scaling(level.vectors)) for level in levels]

    def phrases(self, batch: QueryBatch) -> list[Nodes]:
        """The whitened word vectors of the sentences' actions and objects, each (B, G, S, word width)."""
        return [
            Nodes(self.word_scaling(states), mask) for states, mask in (batch.predicates, batch.arguments)
        ]
