"""Both graphs as padded tensors, for every model that reads them.

Shapes: B queries, T segments, K clips in a segment, G predicate structures, S slots, U distinct labels.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.models.common.grounding_model import GroundingModel
from momentgraph.models.common.grounding_settings import GraphSettings
from momentgraph.models.common.scaling import Whitening
from momentgraph.models.visa.layers import Nodes
from momentgraph.tasks.grounding.examples import Footage, QueryExample
from momentgraph.tasks.grounding.graphs import Segments, segment_video, sentence_slots


class Labels(NamedTuple):
    """One level of the video graphs. Labels repeat, so each one's vector is held and transformed once."""

    vectors: Tensor  # (U, word width)
    classes: Tensor  # (U,) positions in the detector's vocabulary
    rows: Tensor  # (B, T, S) positions in U
    real: Tensor  # (B, T, S)

    def nodes(self, by_label: Tensor) -> Nodes:
        """From (U, d) states."""
        return Nodes(functional.embedding(self.rows, by_label), self.real)


class Videos(NamedTuple):
    times: Tensor  # (B, T, 2), as shares of the duration
    clips: Tensor  # (B, T, K, D), as the extractor gave them
    actions: Labels
    objects: Labels

    @property
    def real(self) -> Tensor:
        return self.times[..., 1] > 0


class GraphModel(GroundingModel):
    def __init__(self, settings: GraphSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.settings = settings
        self.word_scaling = Whitening(widths["words"])
        self._segmented: WeakKeyDictionary[Footage, Segments] = WeakKeyDictionary()

    def calibrate(self, training: Sequence[QueryExample]) -> None:
        levels = (level for query in training for level in sentence_slots(query.parse, query.lexicon))
        self.word_scaling.fit(np.concatenate([level.vectors[level.filled] for level in levels]))

    def alignment(self, examples: Sequence[QueryExample]) -> Tensor:
        """The learnt correspondence of each segment's actions and objects to the sentence's: (B, T, S, Nh).

        Both axes of nodes run actions first, and the sentence's objects run structure by structure.
        """
        raise NotImplementedError

    def videos(self, examples: Sequence[QueryExample]) -> Videos:
        videos = [self._segments(query.footage) for query in examples]
        actions, objects = (
            self._labels([video.labels[role] for video in videos], examples[0].lexicon.labels[role])
            for role in LABEL_ROLES
        )
        times, clips = self.stack([v.times for v in videos]), self.stack([v.clips for v in videos])
        return Videos(times, clips, actions, objects)

    def _segments(self, footage: Footage) -> Segments:
        if footage not in self._segmented:
            self._segmented[footage] = segment_video(footage, self.settings)
        return self._segmented[footage]

    def _labels(self, labels: Sequence[NDArray[np.intp]], vectors: NDArray[np.float32]) -> Labels:
        classes = np.unique(np.concatenate(labels).clip(min=0))
        return Labels(
            self.word_scaling(self.tensor(vectors[classes])),
            self.tensor(classes),
            self.stack([classes.searchsorted(own) for own in labels]),
            self.stack([own >= 0 for own in labels]),
        )

    def sentences(self, examples: Sequence[QueryExample]) -> tuple[Nodes, Nodes]:
        """The word vectors of the actions and of the objects, each (B, G, S, word width)."""
        levels = zip(*(sentence_slots(query.parse, query.lexicon) for query in examples), strict=True)
        actions, objects = (
            Nodes(
                self.word_scaling(self.stack([s.vectors for s in level])),
                self.stack([s.filled for s in level]),
            )
            for level in levels
        )
        return actions, objects
