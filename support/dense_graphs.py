"""The reference for the graph layers: the same weights, on one masked matrix of all a graph's nodes."""

from types import MethodType

import torch

from momentgraph.models.common.graphs import join
from momentgraph.models.visa.layers import RelationalConvolution
from momentgraph.tasks.grounding.batches import Nodes


def dense_convolution(layer, actions, objects):
    group = join(actions, objects)
    nodes, (_, groups, slots) = group.flat(), group.mask.shape
    place = torch.arange(groups * slots, device=nodes.mask.device)
    is_action, others = place % slots < actions.mask.shape[2], place[:, None] != place
    together = place[:, None] // slots == place // slots
    messages = (
        layer.action_action(nodes, is_action[:, None] & is_action & others)
        + layer.action_object(nodes, (is_action[:, None] != is_action) & together)
        + layer.object_object(nodes, ~is_action[:, None] & ~is_action & others & together)
    )
    states = layer.update(nodes, messages).states.view_as(group.states)
    first, second = states.split([actions.mask.shape[2], objects.mask.shape[2]], dim=2)
    return Nodes(first, actions.mask), Nodes(second, objects.mask)


def make_dense(model):
    for layer in model.modules():
        if isinstance(layer, RelationalConvolution):
            layer.forward = MethodType(dense_convolution, layer)
    return model
