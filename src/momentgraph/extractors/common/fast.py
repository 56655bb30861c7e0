"""Making a frozen network quick on its device: weights are cast, and on a CPU packed, once."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from momentgraph.utils.devices import to_device


def has_onednn(device: torch.device, dtype: torch.dtype = torch.float32) -> bool:
    can_run = torch.cpu._is_avx2_supported if dtype == torch.float32 else torch.cpu._is_avx512_supported
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and can_run()


def attention(query: Tensor, key: Tensor, value: Tensor, *, causal: bool) -> Tensor:
    """Scaled dot-product attention. In bfloat16 without AMX, plain products take half the kernel's time."""
    is_slow = query.is_cpu and query.dtype == torch.bfloat16 and not torch.cpu._is_amx_tile_supported()
    if causal or not is_slow:
        return functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
    query, key, value = (t.contiguous() for t in (query, key, value))  # quicker than the products' own copies
    # Softmax ignores what all keys share, and without it the scores lose less to rounding.
    scores = (query * query.shape[-1] ** -0.5) @ (key - key.mean(dim=-2, keepdim=True)).mT
    return scores.softmax(dim=-1) @ value


class LinearGelu(nn.Linear):
    """A linear map and its activation as one layer, so that the two can be fused."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.gelu(super().forward(input))


class LinearTanhGelu(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return functional.gelu(super().forward(input), approximate="tanh")


class LinearSwish(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return functional.silu(super().forward(input))


class Patches(nn.Conv2d):
    """A transformer's first layer, which stays in float32.

    It is a small part of the work, and in bfloat16 it alone took X-CLIP's vectors below cosine 0.999.
    """

    def forward(self, input: Tensor) -> Tensor:
        """(B, channels, height, width) to (B, patches, D)."""
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input).flatten(2).mT


ONEDNN_ACTIVATIONS = {nn.Linear: "none", LinearGelu: "gelu", LinearTanhGelu: "gelu", LinearSwish: "swish"}


class PackedLinear(nn.Module):
    """A linear layer in oneDNN's blocked layout, which PyTorch would otherwise rebuild at every call."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), 512)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        self.activation = ONEDNN_ACTIVATIONS[type(layer)]
        self.algorithm = "tanh" if isinstance(layer, LinearTanhGelu) else "none"

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(
            x, self.packed, self.bias, self.activation, [], self.algorithm
        )


class FusedBottleneck(nn.Module):
    """A timm ResNet block with folded norms, whose ReLUs and sum happen inside oneDNN's convolutions."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, x: Tensor) -> Tensor:
        block = self.block
        if not has_onednn(x.device) or torch.is_autocast_enabled("cpu"):
            return block(x)
        first, second, third = (
            (layer.weight, layer.bias, layer.padding, layer.stride, layer.dilation, layer.groups)
            for layer in (block.conv1, block.conv2, block.conv3)
        )
        inner = torch.ops.mkldnn._convolution_pointwise(x, *first, "relu", [], "")
        inner = torch.ops.mkldnn._convolution_pointwise(inner, *second, "relu", [], "")
        # The sum overwrites the shortcut. A stage's first block has its own, so no stage's output is lost.
        shortcut = block.downsample(x) if block.downsample else x
        return torch.ops.mkldnn._convolution_pointwise_.binary(
            shortcut, inner, *third, "add", 1.0, "relu", [], ""
        )


def fuse_bottlenecks(network: nn.Module) -> nn.Module:
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for position, block in enumerate(stage):
            parts = {type(part) for name, part in block.named_children() if name != "downsample"}
            if type(block).__name__ == "Bottleneck" and parts == {nn.Conv2d, nn.Identity, nn.ReLU}:
                stage[position] = FusedBottleneck(block)
    return network


def fold_norms(network: nn.Module) -> nn.Module:
    """Fold each batch norm into the convolution declared just before it, and store those channels last.

    Only for networks that run their layers in that order, as ResNets and Inception do.
    """
    for parent in list(network.modules()):
        for (_, convolution), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(convolution, nn.Conv2d | nn.Conv3d) and "BatchNorm" in type(norm).__name__:
                state = norm.state_dict()
                statistics = state["running_mean"], state["running_var"], getattr(norm, "eps", 1e-5)
                weight, convolution.bias = fuse_conv_bn_weights(
                    convolution.weight, convolution.bias, *statistics, state["weight"], state["bias"]
                )
                convolution.weight = nn.Parameter(weight.movedim(1, -1).contiguous().movedim(-1, 1))
                setattr(parent, name, nn.Identity())
    return network


class FastNetwork:
    """Runs products and convolutions in `dtype`, while norms and residual sums stay in float32.

    A network whose code may read its layers' `weight` says so with `needs_plain_layers`, and is not packed.
    """

    def __init__(self, network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        is_packed = has_onednn(device, dtype) and not getattr(network, "needs_plain_layers", False)
        for parent in list(network.modules()):
            for name, layer in parent.named_children():
                if is_packed and type(layer) in ONEDNN_ACTIVATIONS:
                    assert isinstance(layer, nn.Linear)
                    setattr(parent, name, PackedLinear(layer, dtype))
                elif isinstance(layer, nn.Linear | nn.Conv2d | nn.Conv3d) and not isinstance(layer, Patches):
                    layer.to(device, dtype)
        self.network = network.to(device).eval()

    @torch.inference_mode()
    def __call__(self, batch: Tensor) -> Tensor:
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            output: Tensor = self.network(to_device(batch, self.device))
        return output.float().cpu()
