"""Evidence from a class's best moments nearby.

In natural footage an action shows clearly in only a few of its frames, which a mean would drown.
Shapes: B clips, T segments, C classes.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.metrics.detection import frame_average_precision
from momentgraph.models.common.functional import smoothed
from momentgraph.models.hschg_plus.class_vectors import ClassCurves

# The weights of the prompt's curve and of the learnt vector's.
SEEN_WEIGHTS, UNSEEN_WEIGHTS = (1.3, 1.3), (1.8, 0.65)
DEVIATIONS = (2, 8)  # of the Gaussian windows, in segments
LARGEST_EXPONENT = 40.0
SHARES = np.array([0, 0.25, 0.5, 0.75])


def peaks(modalities: Sequence[ClassCurves], mask: Tensor) -> Tensor:
    """A soft maximum over time of the weaker modality's curves, about as large as log odds: (B, T, C)."""
    seen, unseen = modalities[0].cosines.new_tensor([SEEN_WEIGHTS, UNSEEN_WEIGHTS])
    weights = torch.where(modalities[0].is_known[:, None, :, None], seen, unseen)
    weaker = torch.stack([(own.cosines * weights).sum(dim=-1) for own in modalities]).amin(dim=0)
    odds = weaker.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT).exp()
    return torch.stack([smoothed(odds, mask, width).clamp(min=1e-20).log() for width in DEVIATIONS]).mean(
        dim=0
    )


def choose_share(chained: NDArray, peaked: NDArray, true: NDArray[np.bool_]) -> float:
    """Choose the peaks' largest share whose precision is within a standard error of the best, from (N, C).

    The chains' epoch was chosen on the same videos, which flatters them.
    """
    mixes = [chained + share * (peaked - chained) for share in SHARES]
    labels = np.flatnonzero(true.any(axis=0))
    precisions = np.array([[frame_average_precision(own[:, c], true[:, c]) for c in labels] for own in mixes])
    losses = precisions[precisions.mean(axis=1).argmax()] - precisions
    return float(SHARES[losses.mean(axis=1) <= losses.std(axis=1) / len(labels) ** 0.5].max())
