"""Dropout that is quick on a CPU."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


class Dropout(nn.Dropout):
    """Draws four units' masks from each random number. PyTorch's own draws take up to a quarter of a step."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        numbers = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        levels = numbers.view(torch.int16)[: x.numel()].view(x.shape)
        kept = levels >= int(self.p * LEVELS) - LEVELS // 2
        return x * kept.to(x.dtype).div_(1 - self.p)
