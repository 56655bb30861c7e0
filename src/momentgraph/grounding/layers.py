"""Reasoning inside one graph.

Shapes: B queries, G groups, S slots in a group, N nodes, K clips in a segment, d width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from momentgraph.training.masks import masked_softmax


class Nodes(NamedTuple):
    states: Tensor  # (..., N, d)
    real: Tensor  # (..., N), false on padding

    def flat(self) -> "Nodes":
        """(B, G, S, d) to (B, G * S, d)."""
        return Nodes(self.states.flatten(1, 2), self.real.flatten(1, 2))


def join(*levels: Nodes) -> Nodes:
    return Nodes(torch.cat([n.states for n in levels], dim=-2), torch.cat([n.real for n in levels], dim=-1))


def dot_scores(queries: Tensor, keys: Tensor) -> Tensor:
    return queries @ keys.mT * queries.shape[-1] ** -0.5


def attend(queries: Tensor, keys: Tensor, values: Tensor, allowed: Tensor) -> Tensor:
    """Attention under a (..., queries, keys) mask. A query with nothing to attend to gets zero."""
    return masked_softmax(dot_scores(queries, keys), allowed) @ values


class Relation(nn.Module):
    """One edge type r: alpha_ij = softmax_j (W_r s_i)^T (W_r s_j), and the message sum_j alpha_ij U_r s_j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.compare, self.send = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)

    def forward(self, nodes: Nodes, edges: Tensor) -> Tensor:
        keys = self.compare(nodes.states)
        return attend(keys, keys, self.send(nodes.states), edges & nodes.real[..., None, :])


class RelationalConvolution(nn.Module):
    """Object edges stay inside a group, so they run on (G, S) blocks; only actions meet across groups."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.action_action, self.action_object, self.object_object = (Relation(width) for _ in range(3))
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width)

    def forward(self, actions: Nodes, objects: Nodes) -> tuple[Nodes, Nodes]:
        group, sizes = join(actions, objects), [actions.real.shape[-1], objects.real.shape[-1]]
        is_action = torch.arange(sum(sizes), device=group.real.device) < sizes[0]
        across = self.action_object(group, is_action[:, None] != is_action)
        among_actions = self.action_action(actions.flat(), _others(actions.flat())).view_as(actions.states)
        among_objects = self.object_object(objects, _others(objects))
        messages = across + torch.cat([among_actions, among_objects], dim=-2)
        action_states, object_states = self.norm(group.states + self.dropout(messages)).split(sizes, dim=-2)
        return Nodes(action_states, actions.real), Nodes(object_states, objects.real)


def _others(nodes: Nodes) -> Tensor:
    return ~torch.eye(nodes.real.shape[-1], dtype=torch.bool, device=nodes.real.device)


class VisualContext(nn.Module):
    """Gives a label's node what the pictures of its segment show: F_i = max_j g_ij * f_j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The three blocks of W_g [s_i; mean f; f_j], so that no (S, K) pair is multiplied twice.
        self.gate_node = nn.Linear(width, width)
        self.gate_segment, self.gate_clip = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.merge, self.norm = nn.Linear(2 * width, width), nn.LayerNorm(width)

    def forward(self, nodes: Nodes, clips: Tensor) -> Nodes:
        from_clips = self.gate_clip(clips) + self.gate_segment(
            clips.mean(dim=2, keepdim=True)
        )  # (B, G, K, d)
        gates = (self.gate_node(nodes.states)[:, :, :, None] + from_clips[:, :, None]).sigmoid()
        context = (gates * clips[:, :, None]).amax(dim=3)  # (B, G, S, K, d) -> (B, G, S, d)
        return Nodes(self.norm(self.merge(torch.cat([nodes.states, context], dim=-1))), nodes.real)


class EventPooling(nn.Module):
    """The top level: learnt queries pool the action and object nodes, then attend to one another."""

    def __init__(self, width: int, count: int, heads: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(count, width))
        self.ask, self.offer = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.among_events, self.norm = (
            nn.MultiheadAttention(width, heads, batch_first=True),
            nn.LayerNorm(width),
        )

    def forward(self, nodes: Nodes) -> Nodes:
        # (W_1 p)^T (W_2 s), with both matrices on the few queries rather than on the many nodes.
        queries = self.ask(self.queries) @ self.offer.weight
        events = attend(queries, nodes.states, nodes.states, nodes.real[:, None])  # (B, count, d)
        events = self.norm(events + self.among_events(events, events, events)[0])
        return Nodes(events, nodes.real.new_ones(events.shape[:2]))


class GraphEncoder(nn.Module):
    """Word vectors to node states, through the relation-aware convolutions."""

    def __init__(self, word_width: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(word_width, width), nn.LayerNorm(width))
        self.layers = nn.ModuleList(RelationalConvolution(width, dropout) for _ in range(layers))

    def forward(self, actions: Nodes, objects: Nodes) -> tuple[Nodes, Nodes]:
        actions, objects = (Nodes(self.embed(level.states), level.real) for level in (actions, objects))
        for layer in self.layers:
            actions, objects = layer(actions, objects)
        return actions, objects
