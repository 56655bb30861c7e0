"""The transformers of ImageBind's and CLIP's towers, for inference only.

Shapes: B batch, N tokens, D width, H heads.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.common.fast import LinearGelu, Patches, attention


class Block(nn.Module):
    def __init__(
        self,
        width: int,
        heads: int,
        *,
        causal: bool = False,
        extra_key: bool = False,
        epsilon: float = 1e-6,
        expand: nn.Linear | None = None,
    ) -> None:
        super().__init__()
        self.width, self.heads, self.causal, self.epsilon = width, heads, causal, epsilon
        self.attention_norm = nn.LayerNorm(width, epsilon)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width, epsilon)
        self.expand = expand or LinearGelu(width, 4 * width)
        self.contract = nn.Linear(self.expand.out_features, width)
        # ImageBind's audio tower attends to one learnt key and value besides its tokens.
        self.extra_key = nn.Parameter(torch.empty(1, 1, width)) if extra_key else None
        self.extra_value = nn.Parameter(torch.empty(1, 1, width)) if extra_key else None

    def forward(self, x: Tensor, first_only: bool = False) -> Tensor:
        """(B, N, D) to the same, or to (B, 1, D) where only the first token's output is wanted."""
        query, key, value = self.query_key_value(self.attention_norm(x)).chunk(3, dim=-1)
        if first_only:
            x, query = x[:, :1], query[:, :1]
        if self.extra_key is not None and self.extra_value is not None:
            key = torch.cat([key, self.extra_key.to(key.dtype).expand(len(x), 1, -1)], dim=1)
            value = torch.cat([value, self.extra_value.to(key.dtype).expand(len(x), 1, -1)], dim=1)
        query, key, value = (t.unflatten(-1, (self.heads, -1)).transpose(1, 2) for t in (query, key, value))
        attended = attention(query, key, value, causal=self.causal)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))  # (B, H, N, D / H) -> (B, N, D)
        return x + self.contract(self.expand(self.feed_norm(x)))


class Trunk(nn.Module):
    """Positions, blocks, and the projection of one token to a unit vector."""

    def __init__(self, blocks: list[Block], tokens: int, output_width: int) -> None:
        super().__init__()
        self.width, self.epsilon = blocks[0].width, blocks[0].epsilon
        self.positions = nn.Parameter(torch.empty(tokens, self.width))
        self.blocks = nn.ModuleList(blocks)
        self.final_norm = nn.LayerNorm(self.width, self.epsilon)
        self.projection = nn.Linear(self.width, output_width, bias=False)

    def project(self, token: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.final_norm(token)).float(), dim=-1)


class TextTransformer(Trunk):
    def __init__(self, blocks: list[Block], tokens: int, output_width: int, vocabulary_size: int) -> None:
        super().__init__(blocks, tokens, output_width)
        self.embedding = nn.Parameter(torch.empty(vocabulary_size, self.width))

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N) ids to unit vectors. Attention is causal, so padding cannot reach the end marker."""
        tokens = tokens[:, : len(self.positions)]  # only padding lies beyond
        x = self.embedding[tokens] + self.positions[: tokens.shape[1]]  # (B, N, D)
        for block in self.blocks:
            x = block(x)
        ends = (torch.arange(tokens.shape[1], device=tokens.device) * (tokens > 0)).amax(dim=1)
        return self.project(x[torch.arange(len(x)), ends])


class PatchTransformer(Trunk):
    """Reads a picture, or a spectrogram, whose patches are normalised before the positions are added."""

    def __init__(self, blocks: list[Block], tokens: int, output_width: int, patches: Patches) -> None:
        super().__init__(blocks, tokens, output_width)
        is_sound = patches.in_channels == 1
        self.patches, self.class_token = patches, nn.Parameter(torch.empty(self.width))
        self.patch_norm = nn.LayerNorm(self.width) if is_sound else nn.Identity()
        self.first_norm = nn.Identity() if is_sound else nn.LayerNorm(self.width, self.epsilon)

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, channels, height, width) to unit vectors, from the class token."""
        patches = self.patch_norm(self.patches(pixels))  # (B, N - 1, D)
        x = torch.cat([self.class_token.expand(len(pixels), 1, -1), patches], dim=1)
        x = self.first_norm(x + self.positions)
        for block in self.blocks:
            x = block(x, first_only=block is self.blocks[-1])
        return self.project(x[:, 0])
