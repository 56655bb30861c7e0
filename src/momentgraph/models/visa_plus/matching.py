"""`visa-plus`'s correspondence between the two graphs.

Two nodes match as well as their frozen word vectors do. What is learnt is how far to trust each kind of
pair, and how the matches of a predicate and its arguments add up. No weight belongs to a word, so a novel
word or composition is treated like any other, and a few hundred queries cannot be learnt by heart.

Shapes: B queries, T segments, S slots in a segment, U distinct labels, G predicate structures, P places in
one (its predicate, then its arguments), d width.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.functional import masked_mean, masked_softmax
from momentgraph.models.common.graphs import join
from momentgraph.tasks.grounding.batches import Labels, Nodes

MATCH_CURVES = 4
WIDTH = 8
SHARPNESS = 5.0  # from cosines to logits


class Match(NamedTuple):
    curves: Tensor  # (B, T, MATCH_CURVES)
    affinity: Tensor  # (B, T, S, G, P) logits
    mask: Tensor  # (B, G, P)

    def alignment(self) -> Tensor:
        """(B, T, S, Nh): each video node's distribution over the predicates, then the arguments."""
        affinity, mask = (
            torch.cat([x[..., 0], x[..., 1:].flatten(-2)], dim=-1) for x in (self.affinity, self.mask)
        )
        return masked_softmax(affinity, mask[:, None, None])


class GraphMatching(nn.Module):
    def __init__(self, slots: int) -> None:
        super().__init__()
        # By the video node's level and rank, and by the language node's level.
        self.trust, self.bias = (nn.Parameter(torch.zeros(slots, 2)) for _ in range(2))
        self.node, self.structure = nn.Linear(4, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, MATCH_CURVES)

    def forward(self, labels: Sequence[Labels], mask: Tensor, phrases: Sequence[Nodes]) -> Match:
        """Match the videos' actions and objects, on the (B, T) segments, with the sentences'."""
        said = join(*phrases)
        is_argument = (torch.arange(said.mask.shape[2], device=said.mask.device) > 0).float()  # (P,)
        levels = torch.stack([1 - is_argument, is_argument])
        cosines = torch.cat([_cosines(level, said) for level in labels], dim=2)
        affinity = SHARPNESS * (
            cosines * (self.trust @ levels).exp()[:, None] + (self.bias @ levels)[:, None]
        )
        seen = torch.cat([level.mask for level in labels], dim=2)
        found = torch.where(seen[..., None, None], affinity, -SHARPNESS).max(dim=2).values  # (B, T, G, P)
        # A node that is found in every segment says nothing about where the moment is.
        usual = masked_mean(found, mask)[:, None]
        peak = torch.where(mask[..., None, None], found, -SHARPNESS).amax(dim=1, keepdim=True)
        signs = torch.stack(torch.broadcast_tensors(found - usual, found - peak, found, is_argument), dim=-1)
        return Match(self._compose(self.node(signs), said.mask), affinity, said.mask)

    def _compose(self, states: Tensor, filled: Tensor) -> Tensor:
        """(B, T, G, P, d) to curves: each node hears its own structure, so parts count more when together."""
        mask = filled[:, None, :, :, None].float()
        together = (functional.relu(states) * mask).sum(dim=3, keepdim=True) / mask.sum(
            dim=3, keepdim=True
        ).clamp(min=1)
        states = functional.relu(states + self.structure(together))
        return self.out((states * mask).sum(dim=(2, 3)) / mask.sum(dim=(2, 3)))


def _cosines(labels: Labels, said: Nodes) -> Tensor:
    """(B, T, S, G, P), multiplied once for each distinct label."""
    phrases = functional.normalize(said.flat().states, dim=-1)
    by_label = (phrases @ functional.normalize(labels.vectors, dim=-1).T).mT  # (B, U, G * P)
    queries = torch.arange(len(by_label), device=by_label.device)[:, None, None]
    return by_label[queries, labels.rows].unflatten(-1, said.mask.shape[1:])
