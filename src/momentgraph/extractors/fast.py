"""Making a frozen network quick on its device: weights are cast, and on a CPU packed, once."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class LinearGelu(nn.Linear):
    """A linear map and its activation as one layer, so that the two can be fused."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.gelu(super().forward(input))


class PackedLinear(nn.Module):
    """A linear layer in oneDNN's blocked layout, which PyTorch would otherwise rebuild at every call."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), 512)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        self.activation = "gelu" if isinstance(layer, LinearGelu) else "none"

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, self.activation, [], "none")


class FastNetwork:
    """Runs products and convolutions in `dtype`, while norms and residual sums stay in float32."""

    def __init__(self, network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        can_pack = (
            device.type == "cpu" and torch.cpu._is_avx2_supported() and torch.backends.mkldnn.is_available()
        )
        for parent in list(network.modules()):
            for name, layer in parent.named_children():
                if can_pack and type(layer) in (nn.Linear, LinearGelu):
                    assert isinstance(layer, nn.Linear)
                    setattr(parent, name, PackedLinear(layer, dtype))
                elif isinstance(layer, nn.Linear | nn.Conv2d | nn.Conv3d):
                    layer.to(device, dtype)
        self.network = network.to(device).eval()

    @torch.inference_mode()
    def __call__(self, batch: Tensor) -> Tensor:
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            output: Tensor = self.network(batch.to(self.device))
        return output.float().cpu()
