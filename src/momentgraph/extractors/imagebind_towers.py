"""ImageBind's three transformers (Girdhar et al., 2023), for inference only.

Shapes: B batch, N tokens, D width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.blocks import EPSILON, Block
from momentgraph.extractors.fast import Patches
from momentgraph.extractors.pixels import Standardise
from momentgraph.extractors.tokens import CONTEXT

PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
PIXEL_DEVIATION = (0.26862954, 0.26130258, 0.27577711)


class Trunk(nn.Module):
    """What the towers share: positions, blocks, and the projection of one token to a unit vector."""

    def __init__(self, tokens: int, width: int, blocks: list[Block], output_width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.empty(1, tokens, width))
        self.blocks = nn.ModuleList(blocks)
        self.final_norm = nn.LayerNorm(width, EPSILON)
        self.projection = nn.Linear(width, output_width, bias=False)

    def with_class_token(self, class_token: Tensor, patches: Tensor) -> Tensor:
        return torch.cat([class_token.expand(len(patches), 1, -1), patches], dim=1) + self.positions

    def summarise(self, x: Tensor) -> Tensor:
        """Only the class token is read, so the last block skips the others."""
        for block in self.blocks:
            x = block(x, first_only=block is self.blocks[-1])
        return self.project(x[:, 0])

    def project(self, token: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.final_norm(token)).float(), dim=-1)


class VisionTower(Trunk):
    def __init__(self, width: int, depth: int, output_width: int) -> None:
        super().__init__(257, width, [Block(width, heads=16) for _ in range(depth)], output_width)
        self.standardise = Standardise(PIXEL_MEAN, PIXEL_DEVIATION)
        self.patches = Patches(3, width, kernel_size=14, stride=14, bias=False)
        self.class_token = nn.Parameter(torch.empty(1, 1, width))
        self.first_norm = nn.LayerNorm(width, EPSILON)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patches(self.standardise(pixels))  # (B, 224, 224, 3) -> (B, 256, D)
        return self.summarise(self.first_norm(self.with_class_token(self.class_token, patches)))


class AudioTower(Trunk):
    def __init__(self, width: int, depth: int, output_width: int) -> None:
        blocks = [Block(width, heads=12, extra_key=True) for _ in range(depth)]
        super().__init__(229, width, blocks, output_width)
        self.patches = Patches(1, width, kernel_size=16, stride=10, bias=False)
        self.patch_norm = nn.LayerNorm(width)
        self.class_token = nn.Parameter(torch.empty(1, 1, width))

    def forward(self, spectrograms: Tensor) -> Tensor:
        patches = self.patches(spectrograms[:, None])  # (B, 128, 204) -> (B, 228, D)
        return self.summarise(self.with_class_token(self.class_token, self.patch_norm(patches)))


class TextTower(Trunk):
    def __init__(self, width: int, depth: int, output_width: int) -> None:
        blocks = [Block(width, heads=16, causal=True) for _ in range(depth)]
        super().__init__(CONTEXT, width, blocks, output_width)
        self.embedding = nn.Parameter(torch.empty(49408, width))

    def forward(self, tokens: Tensor) -> Tensor:
        """Attention is causal, so what follows the end marker (the highest id) cannot reach it."""
        tokens = tokens[:, :CONTEXT]
        x = self.embedding[tokens] + self.positions[:, : tokens.shape[1]]  # (B, N) -> (B, N, D)
        for block in self.blocks:
            x = block(x)
        return self.project(x[torch.arange(len(x)), tokens.argmax(dim=1)])
