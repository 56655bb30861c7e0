"""A start for VISA at which equal meanings already match.

From random weights, VISA must learn from its spans alone that a word in the sentence and the same word in
the video belong together, and a thousand queries are too few for that.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from momentgraph.models.visa.correspondence import Correspondence, CrossGraphConvolution
from momentgraph.models.visa.layers import Relation, VisualContext
from momentgraph.models.visa.likelihood import PooledLikelihood

FAINT = 0.1  # what is not aligned starts small, but not at zero, so that gradients pass through it
CLOSED_GATE = -3.0
ATTENTION_GAIN = 10.0  # segments differ little in cosine, and a flat attention points at the video's middle


@torch.no_grad()
def share_one_space(whitening: Tensor, words: Sequence[nn.Module], clips: nn.Module, time: nn.Module) -> None:
    """Each embedding starts on the words' main axes. The clips' does too, if it has the words' width."""
    width, clip_width = clips.get_parameter("weight").shape
    # Whitening shrinks the widest directions most, so they come first among its eigenvectors.
    axes = torch.linalg.eigh(whitening.cpu()).eigenvectors.T[:width].to(whitening.device)
    _fade(*words, clips, time)
    for layer in words:
        layer.get_parameter("weight")[: len(axes)] = axes
    if clip_width == len(whitening):
        clips.get_parameter("weight")[: len(axes)] = axes @ whitening / whitening.diagonal().mean()


@torch.no_grad()
def pass_through(layer: nn.Module) -> None:
    """Start a layer near the identity, so that the likelihood's attention starts as a similarity."""
    match layer:
        case Relation():
            _fade(layer.send)
        case nn.MultiheadAttention():
            _fade(layer.out_proj)
        case VisualContext():
            _keep_first_block(layer.merge)
        case CrossGraphConvolution():
            _identity(layer.to_query, layer.to_key)
            _fade(layer.gate)
            layer.gate.bias.fill_(CLOSED_GATE)
        case Correspondence():
            _identity(layer.prior_video, layer.prior_words)
        case PooledLikelihood():
            _keep_first_block(layer.joint)
            _identity(layer.to_query, layer.to_key)
            layer.to_query.weight.mul_(ATTENTION_GAIN)
            _fade(layer.regress[-1])


def _fade(*layers: nn.Module) -> None:
    for layer in layers:
        for name, parameter in layer.named_parameters():
            parameter.mul_(FAINT if name == "weight" else 0)


def _identity(*layers: nn.Linear) -> None:
    for layer in layers:
        nn.init.eye_(layer.weight)


def _keep_first_block(layer: nn.Linear) -> None:
    _fade(layer)
    layer.weight.diagonal().add_(1)
