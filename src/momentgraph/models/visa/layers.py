"""Reasoning inside one graph.

Shapes: B queries, G groups, S slots in a group, N nodes, K clips in a segment, d width.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from momentgraph.models.common.dropout import Dropout
from momentgraph.models.common.functional import masked_softmax
from momentgraph.tasks.grounding.batches import Nodes

Output = TypeVar("Output")
MOST_KEPT_STATES = 2**22  # numbers in one level of a batch; ActivityNet's sizes are above it, Charades' below


def _checkpointed(layer: Callable[..., Output], nodes: Nodes, *others: object) -> Output:
    """Call a layer, with activation checkpointing on large graphs."""
    if nodes.states.requires_grad and nodes.states.numel() > MOST_KEPT_STATES:
        result: Output = checkpoint(layer, nodes, *others, use_reentrant=False)
        return result
    return layer(nodes, *others)


def dot_scores(queries: Tensor, keys: Tensor) -> Tensor:
    scale = keys.shape[-1] ** -0.5
    if keys.shape[-2] < keys.shape[-1]:  # scale whichever is smaller, the scores or the queries
        return queries @ keys.mT * scale
    return queries * scale @ keys.mT


def bilinear_scores(to_query: nn.Linear, queries: Tensor, to_key: nn.Linear, keys: Tensor) -> Tensor:
    """(W_1 q)^T (W_2 k), with both matrices applied to whichever side has fewer nodes."""
    if queries.shape[-2] <= keys.shape[-2]:
        return dot_scores(to_query(queries) @ to_key.weight, keys)
    return dot_scores(queries, to_key(keys) @ to_query.weight)


class Relation(nn.Module):
    """One edge type r: alpha_ij = softmax_j (W_r s_i)^T (W_r s_j), and the message sum_j alpha_ij U_r s_j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.compare, self.send = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)

    def forward(self, nodes: Nodes, edges: Tensor) -> Tensor:
        """Messages along the (N, N) edges. A node without neighbours gets zero."""
        keys = self.compare(nodes.states)
        return masked_softmax(dot_scores(keys, keys), edges & nodes.mask[..., None, :]) @ self.send(
            nodes.states
        )

    def between(self, few: Nodes, many: Nodes) -> tuple[Tensor, Tensor]:
        """Both sides' messages where every edge joins the two. The matrices multiply only the first side."""
        scores = dot_scores(few.states @ (self.compare.weight.T @ self.compare.weight), many.states)
        return (
            self.send(masked_softmax(scores, many.mask[..., None, :]) @ many.states),
            masked_softmax(scores.mT, few.mask[..., None, :]) @ self.send(few.states),
        )


class RelationalConvolution(nn.Module):
    """Object edges stay inside a group, so they run on (G, S) blocks; only actions meet across groups."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.action_action, self.action_object, self.object_object = (Relation(width) for _ in range(3))
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(width)

    def forward(self, actions: Nodes, objects: Nodes) -> tuple[Nodes, Nodes]:
        from_objects, from_actions = self.action_object.between(actions, objects)
        among_actions = self.action_action(actions.flat(), _others(actions.flat())).view_as(actions.states)
        among_objects = self.object_object(objects, _others(objects))
        return self.update(actions, from_objects + among_actions), self.update(
            objects, from_actions + among_objects
        )

    def update(self, nodes: Nodes, messages: Tensor) -> Nodes:
        return Nodes(self.norm(nodes.states + self.dropout(messages)), nodes.mask)


def _others(nodes: Nodes) -> Tensor:
    return ~torch.eye(nodes.mask.shape[-1], dtype=torch.bool, device=nodes.mask.device)


class VisualContext(nn.Module):
    """Gives a label's node what the pictures of its segment show: F_i = max_j g_ij * f_j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The three blocks of W_g [s_i; mean f; f_j], so that no (S, K) pair is multiplied twice.
        self.gate_node = nn.Linear(width, width)
        self.gate_segment, self.gate_clip = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.merge, self.norm = nn.Linear(2 * width, width), nn.LayerNorm(width)

    def forward(self, levels: Sequence[Nodes], clips: Tensor) -> list[Nodes]:
        """Each level is (B, G, S, d), and the clips are (B, G, K, d)."""
        from_clips = self.gate_clip(clips) + self.gate_segment(clips.mean(dim=2, keepdim=True))
        return [_checkpointed(self._inform, nodes, clips, from_clips) for nodes in levels]

    def _inform(self, nodes: Nodes, clips: Tensor, from_clips: Tensor) -> Nodes:
        gates = (self.gate_node(nodes.states)[:, :, :, None] + from_clips[:, :, None]).sigmoid()
        context = (gates * clips[:, :, None]).amax(dim=3)  # (B, G, S, K, d) -> (B, G, S, d)
        return Nodes(self.norm(self.merge(torch.cat([nodes.states, context], dim=-1))), nodes.mask)


class EventPooling(nn.Module):
    """The top level: learnt queries pool the action and object nodes, then attend to one another."""

    def __init__(self, width: int, count: int, heads: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(count, width))
        self.to_query, self.to_key = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.among_events, self.norm = (
            nn.MultiheadAttention(width, heads, batch_first=True),
            nn.LayerNorm(width),
        )

    def forward(self, nodes: Nodes) -> Nodes:
        scores = bilinear_scores(self.to_query, self.queries, self.to_key, nodes.states)
        events = masked_softmax(scores, nodes.mask[:, None]) @ nodes.states  # (B, count, d)
        events = self.norm(events + self.among_events(events, events, events)[0])
        return Nodes(events, nodes.mask.new_ones(events.shape[:2]))


class GraphEncoder(nn.Module):
    """`embed` takes word vectors to node states, and a call takes those through the convolutions."""

    def __init__(self, word_width: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(word_width, width), nn.LayerNorm(width))
        self.layers = nn.ModuleList(RelationalConvolution(width, dropout) for _ in range(layers))

    def forward(self, actions: Nodes, objects: Nodes) -> tuple[Nodes, Nodes]:
        for layer in self.layers:
            actions, objects = _checkpointed(layer, actions, objects)
        return actions, objects

    def read(self, vectors: Sequence[Nodes]) -> list[Nodes]:
        """Both steps, from each level's (B, G, S, word width) vectors to its (B, G * S, d) states."""
        return [level.flat() for level in self(*(Nodes(self.embed(words), mask) for words, mask in vectors))]
