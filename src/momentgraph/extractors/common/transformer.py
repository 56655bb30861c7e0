"""The transformer block of ImageBind's and CLIP's towers, for inference only.

Shapes: B batch, N tokens, D width, H heads.
"""

import torch
from torch import Tensor, nn

from momentgraph.extractors.common.fast import LinearGelu, attention

EPSILON = 1e-6


class Block(nn.Module):
    def __init__(
        self,
        width: int,
        heads: int,
        *,
        causal: bool = False,
        extra_key: bool = False,
        epsilon: float = EPSILON,
        expand: nn.Linear | None = None,
    ) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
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
