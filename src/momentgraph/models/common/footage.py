"""What event models measure without gradients: the searched footage, and the line between yes and no."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.metrics.events import score_overlapping, summarise
from momentgraph.tasks.events.batches import ClipBatch
from momentgraph.tasks.events.examples import ClipExample

TUNING_CLIPS = 1000


def stream_means(footage: Iterable[ClipBatch]) -> dict[str, Tensor]:
    """Average each stream's rows: (D,)."""
    sums, rows = dict[str, Tensor](), 0
    for batch in footage:
        sums = {name: own.sum(dim=(0, 1)) + sums.get(name, 0) for name, own in batch.streams.items()}
        rows += int(batch.host.mask.sum())
    return {name: own / rows for name, own in sums.items()}


def classes_overlap(clips: Iterable[ClipExample]) -> bool:
    return any(np.asarray(clip.targets).sum(axis=1).max() > 1 for clip in clips)


def best_threshold(
    scores: Sequence[NDArray], clips: Sequence[ClipExample], choices: Iterable[float]
) -> Tensor:
    """Choose the first threshold that scores best: by LLP's segment F1 where classes overlap, else by Avg."""
    metric, true = "llp_seg" if classes_overlap(clips) else "avg", [np.asarray(c.targets) for c in clips]
    return torch.tensor(
        max(
            choices,
            key=lambda line: summarise(score_overlapping([own > line for own in scores], true))[metric],
        )
    )
