"""Clips as padded tensors. Shapes: B clips, T segments, D a stream's width, C classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from momentgraph.tasks.events.examples import TRAINING_SEGMENTS, ClipExample
from momentgraph.tasks.loading import Batch, Loader, length_mask, padded


@dataclass(frozen=True, kw_only=True)
class ClipBatch(Batch):
    streams: dict[str, Tensor]  # (B, T, D), for each stream that the model reads and the clips have
    prompts: dict[str, Tensor]  # (C + 1, D), in each stream's space; background comes last
    video_prompts: Tensor  # (C, D): "a full video of" each class, in the visual space
    targets: Tensor | None  # (B, T, C) flags; None where the model is to answer

    @property
    def labels(self) -> Tensor:
        """(B, T, C): 1 where a segment holds a class, and 0 elsewhere and on padding."""
        if self.targets is None:
            raise ValueError("a batch to be answered holds no truth")
        return self.targets.float()

    @property
    def label_shares(self) -> Tensor:
        """(B, T, C + 1): the target of a softmax. Classes share a segment evenly; background comes last."""
        counts = self.labels.sum(dim=-1, keepdim=True)
        return torch.cat([self.labels, counts == 0], dim=-1) / counts.clamp(min=1)

    def unpadded(self, values: Tensor) -> list[Tensor]:
        """Each clip's own rows of a (B, T, ...) tensor."""
        return [row[:length] for row, length in zip(values, self.host.mask.sum(dim=1).tolist(), strict=True)]


class ClipLoader(Loader[ClipExample, ClipBatch]):
    def __iter__(self) -> Iterator[ClipBatch]:
        # Long videos go fewer at a time, so that a batch needs no more memory than one in training.
        longest = max([TRAINING_SEGMENTS, *map(len, self.examples)])
        return self._load(batch_size=max(self.batch_size * TRAINING_SEGMENTS // longest, 1))

    def collate(self, examples: Sequence[ClipExample]) -> ClipBatch:
        prompts, has_truth = examples[0].prompts, self.with_truth and examples[0].targets is not None
        return ClipBatch(
            mask=length_mask([len(clip) for clip in examples]),
            streams={
                name: self.cache.stack([clip.streams[name] for clip in examples], self.device)
                for name in self.inputs
                if name in examples[0].streams
            },
            prompts={name: torch.from_numpy(vectors) for name, vectors in prompts.by_stream.items()},
            video_prompts=torch.from_numpy(prompts.whole_video),
            targets=padded([np.asarray(clip.targets, bool) for clip in examples]) if has_truth else None,
        ).to(self.device)
