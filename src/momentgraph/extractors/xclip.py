"""X-CLIP (Ni et al., 2022), one vector for each frame: these match sentences better than its pooled one."""

from typing import Any

import torch
from torch import Tensor, nn

from momentgraph.extractors.clip import ClipExtractor
from momentgraph.extractors.common.transformer import Block


class MessageBlock(Block):
    """X-CLIP's block, in which a clip's frames exchange messages. Here each frame is a still clip.

    Attention among equal messages returns their value, so it needs neither queries nor keys.
    """

    def __init__(self, width: int, heads: int, **options: Any) -> None:
        super().__init__(width, heads, **options)
        self.message, self.message_norm = nn.Linear(width, width), nn.LayerNorm(width, self.epsilon)
        self.message_value, self.message_merge = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, first_only: bool = False) -> Tensor:
        message = self.message(x[:, :1]).float()  # (B, 1, D)
        message = message + self.message_merge(self.message_value(self.message_norm(message)))
        return super().forward(torch.cat([x, message], dim=1), first_only)[:, : x.shape[1]]


class XClip(ClipExtractor):
    vision_block = MessageBlock
