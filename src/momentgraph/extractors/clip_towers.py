"""The towers of CLIP and X-CLIP, for inference only. `config` is one tower's part of config.json.

Shapes: B batch, N tokens, D width.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.blocks import Block
from momentgraph.extractors.fast import LinearGelu, LinearSwish, Patches

ACTIVATIONS = {"gelu": LinearGelu, "quick_gelu": LinearSwish}


class MessageBlock(Block):
    """X-CLIP's block, in which a clip's frames exchange messages. Here each frame is a still clip.

    Attention among equal messages returns their value, so it needs neither queries nor keys.
    """

    def __init__(self, width: int, heads: int, **options: Any) -> None:
        super().__init__(width, heads, **options)
        self.message, self.message_norm = nn.Linear(width, width), nn.LayerNorm(width, options["epsilon"])
        self.message_value, self.message_merge = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, first_only: bool = False) -> Tensor:
        message = self.message(x[:, :1]).float()  # (B, 1, D)
        message = message + self.message_merge(self.message_value(self.message_norm(message)))
        return super().forward(torch.cat([x, message], dim=1), first_only)[:, : x.shape[1]]


class ClipTrunk(nn.Module):
    """What the towers share: positions, blocks, and the projection of one token to a unit vector."""

    def __init__(self, config: dict[str, Any], tokens: int, block: type[Block], *, causal: bool) -> None:
        super().__init__()
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        self.positions = nn.Parameter(torch.empty(tokens, width))
        self.blocks = nn.ModuleList(
            block(
                width,
                config["num_attention_heads"],
                causal=causal,
                epsilon=epsilon,
                expand=ACTIVATIONS[config["hidden_act"]](width, config["intermediate_size"]),
            )
            for _ in range(config["num_hidden_layers"])
        )
        self.final_norm = nn.LayerNorm(width, epsilon)
        self.projection = nn.Linear(width, config["output_width"], bias=False)

    def project(self, token: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.final_norm(token)).float(), dim=-1)


class ClipText(ClipTrunk):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config, config["max_position_embeddings"], Block, causal=True)
        self.embedding = nn.Parameter(torch.empty(config["vocab_size"], config["hidden_size"]))

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N) ids to unit vectors. Attention is causal, so padding cannot reach the end marker."""
        tokens = tokens[:, : len(self.positions)]
        x = self.embedding[tokens] + self.positions[: tokens.shape[1]]
        for block in self.blocks:
            x = block(x)
        ends = (torch.arange(tokens.shape[1], device=tokens.device) * (tokens > 0)).amax(dim=1)
        return self.project(x[torch.arange(len(x)), ends])


class ClipVision(ClipTrunk):
    def __init__(self, config: dict[str, Any], block: type[Block]) -> None:
        width, patch = config["hidden_size"], config["patch_size"]
        super().__init__(config, (config["image_size"] // patch) ** 2 + 1, block, causal=False)
        self.patches = Patches(3, width, patch, stride=patch, bias=False)
        self.class_token = nn.Parameter(torch.empty(width))
        self.first_norm = nn.LayerNorm(width, config["layer_norm_eps"])

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patches(pixels)  # (B, 3, side, side) -> (B, N - 1, D)
        x = torch.cat([self.class_token.expand(len(pixels), 1, -1), patches], dim=1)
        x = self.first_norm(x + self.positions)
        for block in self.blocks:
            x = block(x, first_only=block is self.blocks[-1])
        return self.project(x[:, 0])
