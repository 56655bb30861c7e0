"""QD-DETR's layers: segments read the words, then one another, and anchors are refined into spans.

Shapes: B queries, T segments, W words, A anchors, L decoder layers, d width.
A span here is its centre and its length, as shares of the duration.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from momentgraph.models.common.dropout import Dropout
from momentgraph.models.common.functional import attend
from momentgraph.models.qd_detr.settings import QdDetrSettings
from momentgraph.tasks.grounding.batches import Nodes

LONGEST_WAVE = 10_000
LEAST_SHARE = 1e-3


def sine_code(shares: Tensor, width: int) -> Tensor:
    """(...) to (..., width): the sine and cosine of each frequency, side by side."""
    exponents = torch.arange(0, width, 2, device=shares.device) / width
    phases = 2 * torch.pi * shares[..., None] / LONGEST_WAVE**exponents
    return torch.stack([phases.sin(), phases.cos()], dim=-1).flatten(-2)


def mlp(*widths: int) -> nn.Sequential:
    layers = [layer for sizes in pairwise(widths) for layer in (nn.Linear(*sizes), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def projection(input_width: int, width: int, dropout: float) -> nn.Sequential:
    first, second = ((nn.LayerNorm(n), Dropout(dropout), nn.Linear(n, width)) for n in (input_width, width))
    return nn.Sequential(*first, nn.ReLU(), *second)


class PReLU(nn.PReLU):
    """The same function as a blend, whose gradient a CPU computes several times as fast."""

    def forward(self, x: Tensor) -> Tensor:
        return x.relu().lerp(x, self.weight.to(x.dtype))


def feed_forward(width: int, dropout: float) -> nn.Sequential:
    hidden = nn.Linear(width, 4 * width), PReLU(), Dropout(dropout)
    return nn.Sequential(*hidden, nn.Linear(4 * width, width), Dropout(dropout))


class EncoderLayer(nn.Module):
    """Segments attend to the words if those are given, and else to one another."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, dropout, batch_first=True)
        self.dropout, self.feed = Dropout(dropout), feed_forward(width, dropout)
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, video: Nodes, code: Tensor, words: Nodes | None = None) -> Nodes:
        queries, (values, mask) = video.states + code, words or video
        read = self.attention(queries, values if words else queries, values, ~mask, need_weights=False)[0]
        x = video.states + self.dropout(read)
        normed = self.attention_norm(x)
        # In the makers' network the residual path passes this norm by where segments read words.
        return Nodes(self.feed_norm((x if words else normed) + self.feed(normed)), video.mask)


class DecoderLayer(nn.Module):
    """DAB-DETR's layer. Content and position each have a half of every head in the cross-attention."""

    def __init__(self, width: int, heads: int, dropout: float, is_first: bool) -> None:
        super().__init__()
        self.heads, self.dropout, self.feed = heads, Dropout(dropout), feed_forward(width, dropout)
        shared = "query", "key", "value", "query_code", "key_code", "out"
        self.own, self.cross = (
            nn.ModuleDict({name: nn.Linear(width, width) for name in shared}) for _ in range(2)
        )
        self.first_query = nn.Linear(width, width) if is_first else None
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(self, x: Tensor, position: Tensor, anchor_code: Tensor, video: Nodes, code: Tensor) -> Tensor:
        """The first three describe the anchors, and are (B, A, d). The segments' `code` is (B, T, d)."""
        own, cross, rate = self.own, self.cross, self.dropout.p * self.training
        queries, keys = (own[part](x) + own[f"{part}_code"](position) for part in ("query", "key"))
        read = attend(queries, keys, own["value"](x), self.heads, None, rate)
        x = self.norms[0](x + self.dropout(own["out"](read)))
        queries, keys, key_code = cross["query"](x), cross["key"](video.states), cross["key_code"](code)
        if self.first_query:  # the anchors have no content yet
            queries, keys = queries + self.first_query(position), keys + key_code
        queries, keys = self._paired(queries, cross["query_code"](anchor_code)), self._paired(keys, key_code)
        read = attend(queries, keys, cross["value"](video.states), self.heads, video.mask, rate)
        x = self.norms[1](x + self.dropout(cross["out"](read)))
        return self.norms[2](x + self.feed(x))

    def _paired(self, *halves: Tensor) -> Tensor:
        return torch.cat([half.unflatten(-1, (self.heads, -1)) for half in halves], dim=-1).flatten(-2)


class Decoder(nn.Module):
    def __init__(self, width: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer(width, heads, dropout, n == 0) for n in range(layers))
        self.position, self.code_scale = mlp(width, width, width), mlp(width, width, width)
        self.usual_length, self.refine = mlp(width, width, 1), mlp(width, width, width, 2)
        self.norm = nn.LayerNorm(width)

    def forward(self, anchors: Tensor, video: Nodes, code: Tensor) -> tuple[Tensor, Tensor]:
        """Each layer's (L, B, A, d) states, and the (L, B, A, 2) anchors that it began with."""
        width = code.shape[-1]
        x, states, began = code.new_zeros(*anchors.shape[:2], width), [], [anchors]
        for number, layer in enumerate(self.layers):
            if number:
                began.append(moved(anchors, self.refine(x)))
                anchors = began[-1].detach()
            anchor_code = sine_code(anchors, width // 2).flatten(-2)
            # Dividing by its length makes a long anchor's attention flat.
            scale = self.usual_length(x).sigmoid() / anchors[..., 1:] * (self.code_scale(x) if number else 1)
            x = layer(x, self.position(anchor_code), anchor_code * scale, video, code)
            states.append(self.norm(x))
        return torch.stack(states), torch.stack(began)


def moved(spans: Tensor, steps: Tensor) -> Tensor:
    """Add steps to the spans' logits."""
    return ((spans.clamp(min=LEAST_SHARE) / (1 - spans).clamp(min=LEAST_SHARE)).log() + steps).sigmoid()


class EncoderMemory(NamedTuple):
    video: Nodes  # (B, T, d)
    code: Tensor  # (B, T, d), of the segments' positions
    saliency: Tensor  # (B, T)


class QdDetrNetwork(nn.Module):
    def __init__(self, settings: QdDetrSettings, video_width: int, word_width: int) -> None:
        super().__init__()
        width, heads, dropout = settings.width, settings.heads, settings.dropout
        self.embed_video = projection(video_width, width, settings.input_dropout)
        self.embed_words = projection(word_width, width, settings.input_dropout)
        self.cross_layers, self.self_layers = (
            nn.ModuleList(EncoderLayer(width, heads, dropout) for _ in range(settings.layers))
            for _ in range(2)
        )
        self.token, self.token_code = (nn.Parameter(torch.randn(width)) for _ in range(2))
        self.segment_saliency, self.token_saliency = nn.Linear(width, width), nn.Linear(width, width)
        self.anchors = nn.Parameter(torch.randn(settings.anchors, 2))
        self.decoder = Decoder(width, heads, settings.layers, dropout)
        self.to_span, self.to_class = mlp(width, width, width, 2), nn.Linear(width, 2)
        for part in (self.cross_layers, self.self_layers, self.decoder):
            for parameter in part.parameters():
                if parameter.ndim > 1:
                    nn.init.xavier_uniform_(parameter)

    def encode(self, video: Nodes, words: Nodes) -> EncoderMemory:
        """Encode embedded segments and words. A saliency token joins the segments, and then rates each."""
        mask, width = video.mask, len(self.token)
        code = sine_code(mask.cumsum(dim=1) / mask.sum(dim=1, keepdim=True), width)
        for layer in self.cross_layers:
            video = layer(video, code, words)
        states, codes = (
            torch.cat([first.expand(len(mask), 1, -1), rest], dim=1)
            for first, rest in ((self.token, video.states), (self.token_code, code))
        )
        video = Nodes(states, nn.functional.pad(mask, (1, 0), value=True))
        for layer in self.self_layers:
            video = layer(video, codes)
        token, segments = video.states[:, :1], video.states[:, 1:]
        saliency = (self.segment_saliency(segments) * self.token_saliency(token)).sum(dim=-1) / width**0.5
        return EncoderMemory(Nodes(segments, mask), code, saliency.float())

    def decode(self, encoded: EncoderMemory) -> tuple[Tensor, Tensor]:
        """Each layer's (L, B, A, 2) spans, and their log-probabilities of being a moment or none."""
        anchors = self.anchors.sigmoid().expand(len(encoded.code), -1, -1)
        states, began = self.decoder(anchors, encoded.video, encoded.code)
        return moved(began, self.to_span(states)), self.to_class(states).float().log_softmax(dim=-1)
