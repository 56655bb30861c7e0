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
    streams: dict[str, Tensor]  # (B, T, D), for each stream that the model reads
    prompts: dict[str, Tensor]  # (C + 1, D), in each stream's space; background comes last
    video_prompts: Tensor  # (C, D): "a full video of" each class, in the visual space
    targets: Tensor | None  # (B, T) class ids; None where the model is to answer

    @property
    def background(self) -> int:
        """The class id of a segment without an event."""
        return len(self.video_prompts)

    @property
    def labels(self) -> Tensor:
        """The targets, for code that runs only where there are some."""
        if self.targets is None:
            raise ValueError("a batch to be answered holds no truth")
        return self.targets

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
            },
            prompts={name: torch.from_numpy(vectors) for name, vectors in prompts.by_stream.items()},
            video_prompts=torch.from_numpy(prompts.whole_video),
            targets=padded([np.asarray(clip.targets, np.int64) for clip in examples]) if has_truth else None,
        ).to(self.device)
