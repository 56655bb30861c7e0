"""SigLIP 2 (Tschannen et al., 2025), at a fixed resolution. Its towers are read as CLIP's are.

Shapes: B batch, N tokens, D width, H heads.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.clip import NAMES, ClipExtractor
from momentgraph.extractors.common.fast import Patches, attention
from momentgraph.extractors.common.pixels import scale
from momentgraph.extractors.common.tokens import token_ids
from momentgraph.extractors.common.transformer import Block, Trunk

SHARED = {"num_hidden_layers": 12, "hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6}
SHARED |= {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}


class SiglipText(Trunk):
    def __init__(self, blocks: list[Block], tokens: int, output_width: int, vocabulary_size: int) -> None:
        super().__init__(blocks, tokens, output_width)
        self.embedding = nn.Parameter(torch.empty(vocabulary_size, self.width))
        self.projection = nn.Linear(self.width, output_width)

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N) ids to unit vectors, from the last position. It was trained to attend to its padding."""
        tokens = functional.pad(tokens, (0, len(self.positions) - tokens.shape[1]))
        x = (self.embedding[tokens] + self.positions).flip(1)  # (B, N, D), with the last position first
        for block in self.blocks:
            x = block(x, first_only=block is self.blocks[-1])
        return self.project(x[:, 0])


class AttentionPooling(nn.Module):
    """A learnt probe attends to all patches: (B, N, D) to (B, D)."""

    def __init__(self, like: Block) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, like.width))
        self.heads = like.heads
        self.query_key_value, self.merge = (
            nn.Linear(like.width, 3 * like.width),
            nn.Linear(like.width, like.width),
        )
        self.layernorm = nn.LayerNorm(like.width, like.epsilon)
        self.expand = type(like.expand)(like.width, like.expand.out_features)
        self.contract = nn.Linear(like.expand.out_features, like.width)

    def forward(self, x: Tensor) -> Tensor:
        tokens = torch.cat([self.probe.expand(len(x), 1, -1), x], dim=1)
        query, key, value = (
            self.query_key_value(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = attention(
            query[:, :, :1], key[:, :, 1:], value[:, :, 1:], causal=False
        )  # (B, H, 1, D / H)
        pooled = self.merge(attended.flatten(1)).float()
        return pooled + self.contract(self.expand(self.layernorm(pooled)))


class SiglipVision(nn.Module):
    def __init__(self, blocks: list[Block], tokens: int, patches: Patches) -> None:
        super().__init__()
        self.patches, self.positions = patches, nn.Parameter(torch.empty(tokens, blocks[0].width))
        self.blocks = nn.Sequential(*blocks)
        self.final_norm = nn.LayerNorm(blocks[0].width, blocks[0].epsilon)
        self.projection = AttentionPooling(blocks[0])

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, height, width) to unit vectors."""
        x = self.blocks(self.patches(pixels) + self.positions)  # (B, N, D)
        return functional.normalize(self.projection(self.final_norm(x)), dim=-1)


class Siglip2(ClipExtractor):
    defaults = {
        "text": SHARED | {"vocab_size": 32000, "max_position_embeddings": 64},
        "vision": SHARED | {"image_size": 224, "patch_size": 16},
    }
    names = NAMES | {
        "head.": "projection.",
        "attention.in_proj_": "query_key_value.",
        "attention.out_proj": "merge",
    }
    is_text_causal = False

    def _tokens(self, text: str) -> NDArray[np.int64]:
        file, context = self._tokenizing
        ids = token_ids(text.lower(), file, context)
        return np.pad(ids, (0, context - len(ids)))

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        """Squeeze the whole frame into the square."""
        size, resample = self._preprocessing["size"], Image.Resampling(self._preprocessing["resample"])
        return np.asarray(scale(frames[0], (size["width"], size["height"]), resample))

    def _network(self, config: dict[str, Any], side: str, blocks: list[Block]) -> nn.Module:
        width = config["hidden_size"]
        if side == "text":
            output = config.get("projection_size") or width
            return SiglipText(blocks, config["max_position_embeddings"], output, config["vocab_size"])
        patch = config["patch_size"]
        return SiglipVision(
            blocks, (config["image_size"] // patch) ** 2, Patches(3, width, patch, stride=patch)
        )
