"""VSLNet's layers. Padding is masked throughout, so that a query is answered in a batch as it is alone.

Shapes: B queries, T segments, W words, C bytes in a word, N segments or words, d width.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from momentgraph.models.common.dropout import Dropout
from momentgraph.models.common.functional import attend, masked_log_softmax, masked_softmax
from momentgraph.models.vslnet.settings import VslNetSettings
from momentgraph.tasks.grounding.batches import Nodes
from momentgraph.tasks.loading import length_mask, padded
from momentgraph.utils.devices import to_device

CHARACTER_WIDTH = 50
CHARACTER_FILTERS = {1: 10, 2: 20, 3: 30, 4: 40}  # how many there are of each length
CONVOLUTIONS, KERNEL = 4, 7
NORM_EPSILON = 1e-6


class Spelling(nn.Module):
    """Encodes each word's letters: convolutions over its UTF-8 bytes, and the maximum of each."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Embedding(256, CHARACTER_WIDTH, padding_idx=0), Dropout(dropout))
        self.filters = nn.ModuleList(
            nn.Conv1d(CHARACTER_WIDTH, count, length) for length, count in CHARACTER_FILTERS.items()
        )

    def forward(self, sentences: Sequence[Sequence[str]], device: torch.device) -> Tensor:
        """(B, W, filters). Each word is padded to its own sentence's longest."""
        spelt = [_spell(words) for words in sentences]
        letters = self.embed(to_device(padded(spelt), device))  # (B, W, C, character width)
        mask = to_device(length_mask([own.shape[1] for own in spelt]), device)[:, None, None]
        found = [
            layer(letters.flatten(0, 1).mT).unflatten(0, letters.shape[:2]).relu() * mask[..., length - 1 :]
            for length, layer in zip(CHARACTER_FILTERS, self.filters, strict=True)
        ]
        return torch.cat([own.amax(dim=-1) for own in found], dim=-1)


def _spell(words: Sequence[str]) -> NDArray[np.int64]:
    """(W, C), at least as long as the longest filter."""
    encoded = [word.encode(errors="replace") for word in words]
    longest = max(*CHARACTER_FILTERS, *map(len, encoded))
    return np.array([list(word.ljust(longest, b"\0")) for word in encoded], np.int64)


class SeparableConvolution(nn.Module):
    """A residual, depthwise separable convolution along a sequence."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(width, NORM_EPSILON), Dropout(dropout)
        self.depthwise = nn.Conv1d(width, width, KERNEL, padding="same", groups=width, bias=False)
        self.pointwise = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        spread = self.depthwise((self.norm(x) * mask[..., None]).mT).mT
        return x + self.dropout(self.pointwise(spread).relu())


class FeatureEncoder(nn.Module):
    """QANet's block: positions, convolutions, self-attention and a linear layer."""

    def __init__(self, width: int, heads: int, positions: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, Dropout(dropout)
        self.positions = nn.Embedding(positions, width)
        self.convolutions = nn.ModuleList(SeparableConvolution(width, dropout) for _ in range(CONVOLUTIONS))
        self.attention_norm, self.out_norm = (nn.LayerNorm(width, NORM_EPSILON) for _ in range(2))
        self.to_query, self.to_key, self.to_value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x: Tensor, mask: Tensor) -> Nodes:
        """(B, N, d) in and out. Words beyond the last position share it."""
        steps = torch.arange(x.shape[1], device=x.device).clamp(max=self.positions.num_embeddings - 1)
        x = x + self.positions(steps)
        for layer in self.convolutions:
            x = layer(x, mask)
        own, rate = self.dropout(self.attention_norm(x)), self.dropout.p * self.training
        read = attend(self.to_query(own), self.to_key(own), self.to_value(own), self.heads, mask, rate)
        x = x + self.dropout(read)
        return Nodes(x + self.dropout(self.out(self.dropout(self.out_norm(x)))), mask)


class ContextQueryAttention(nn.Module):
    """V^q = W [V; A; V * A; V * B], with A = S_r Q and B = S_r S_c^T V for a trilinear similarity S."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.of_video, self.of_words, self.of_product = (nn.Linear(width, 1, bias=False) for _ in range(3))
        self.dropout, self.merge = Dropout(dropout), nn.Linear(4 * width, width)

    def forward(self, video: Nodes, words: Nodes) -> Tensor:
        seen, said = self.dropout(video.states), self.dropout(words.states)
        scores = self.of_video(seen) + self.of_words(said).mT + seen * self.of_product.weight @ said.mT
        by_row = masked_softmax(scores, words.mask[:, None])  # (B, T, W)
        by_column = masked_softmax(scores.mT, video.mask[:, None])  # (B, W, T)
        own, from_words = video.states, by_row @ words.states
        from_video = by_row @ (by_column @ own)
        return self.merge(torch.cat([own, from_words, own * from_words, own * from_video], dim=-1))


class VslNetNetwork(nn.Module):
    def __init__(self, settings: VslNetSettings, video_width: int, word_width: int) -> None:
        super().__init__()
        width, self.dropout = settings.width, Dropout(settings.dropout)
        self.spelling = Spelling(settings.dropout)
        self.embed_words = nn.Linear(word_width + sum(CHARACTER_FILTERS.values()), width)
        self.embed_video = nn.Linear(video_width, width)
        self.encoder = FeatureEncoder(width, settings.heads, settings.max_segments, settings.dropout)
        self.attention = ContextQueryAttention(width, settings.dropout)
        self.pool, self.add_sentence = nn.Linear(width, 1, bias=False), nn.Linear(2 * width, width)
        self.highlight = nn.Linear(width, 1)
        self.readers = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in ("start", "end"))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1)) for _ in self.readers
        )
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv1d):
                nn.init.xavier_uniform_(layer.weight)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(
        self, video: Nodes, words: Nodes, sentences: Sequence[Sequence[str]]
    ) -> tuple[Tensor, Tensor]:
        """The highlight's (B, T) logits, and the (B, 2, T) log-probabilities of the start and the end."""
        said = torch.cat([self.dropout(words.states), self.spelling(sentences, words.mask.device)], dim=-1)
        words = self.encoder(self.embed_words(said), words.mask)
        video = self.encoder(self.embed_video(self.dropout(video.states)), video.mask)
        x = self.attention(video, words)  # (B, T, d)
        sentence = masked_softmax(self.pool(words.states).mT, words.mask[:, None]) @ words.states
        x = self.add_sentence(torch.cat([x, sentence.expand_as(x)], dim=-1))
        highlight = self.highlight(x)
        x = read = x * highlight.sigmoid()
        ends = []
        for reader, head in zip(self.readers, self.heads, strict=True):  # the end's reads the start's states
            read = reader(read)[0]
            ends.append(head(torch.cat([read, x], dim=-1)))
        return highlight[..., 0], masked_log_softmax(torch.cat(ends, dim=-1).mT, video.mask[:, None])
