"""Inception I3D in plain PyTorch operations, straight from a checkpoint of the published layout."""

import math

import torch
from torch.nn import functional

# Carreira and Zisserman's figure 3, with GoogLeNet's channel counts (Szegedy et al., table 1).
MIXED = {
    "3b": (192, 64, 96, 128, 16, 32, 32),
    "3c": (256, 128, 128, 192, 32, 96, 64),
    "4b": (480, 192, 96, 208, 16, 48, 64),
    "4c": (512, 160, 112, 224, 24, 64, 64),
    "4d": (512, 128, 128, 256, 24, 64, 64),
    "4e": (512, 112, 144, 288, 32, 64, 64),
    "4f": (528, 256, 160, 320, 32, 128, 128),
    "5b": (832, 256, 160, 320, 32, 128, 128),
    "5c": (832, 384, 192, 384, 48, 128, 128),
}
POOLS = {"3b": ((1, 3, 3), (1, 2, 2)), "4b": ((3, 3, 3), (2, 2, 2)), "5b": ((2, 2, 2), (2, 2, 2))}


def save_random_i3d(path):
    """Like the published file, it is in PyTorch's old format and has no step counters."""
    units = {"Conv3d_1a_7x7": (3, 64, 7), "Conv3d_2b_1x1": (64, 64, 1), "Conv3d_2c_3x3": (64, 192, 3)}
    for name, (inputs, b0, b1a, b1b, b2a, b2b, b3b) in MIXED.items():
        branches = {
            "b0": (inputs, b0, 1),
            "b1a": (inputs, b1a, 1),
            "b1b": (b1a, b1b, 3),
            "b3b": (inputs, b3b, 1),
        }
        branches |= {"b2a": (inputs, b2a, 1), "b2b": (b2a, b2b, 3)}
        units |= {f"Mixed_{name}.{branch}": sizes for branch, sizes in branches.items()}
    torch.manual_seed(0)
    state = {
        "logits.conv3d.weight": torch.randn(400, 1024, 1, 1, 1) / 32,
        "logits.conv3d.bias": torch.randn(400),
    }
    for name, (inputs, outputs, side) in units.items():
        state[f"{name}.conv3d.weight"] = (
            torch.randn(outputs, inputs, *[side] * 3) * (1.5 / inputs / side**3) ** 0.5
        )
        state |= {f"{name}.bn.{key}": 0.7 + 0.6 * torch.rand(outputs) for key in ("weight", "running_var")}
        state |= {f"{name}.bn.{key}": 0.1 * torch.randn(outputs) for key in ("bias", "running_mean")}
    torch.save(state, path, _use_new_zipfile_serialization=False)
    return path


def _padded(x, kernel, stride):
    padding = []
    for size, k, s in zip(x.shape[2:], kernel, stride, strict=True):
        total = max((math.ceil(size / s) - 1) * s + k - size, 0)
        padding = [total // 2, total - total // 2, *padding]
    return functional.pad(x, padding)


@torch.no_grad()
def features_and_logits(state, clips):
    """(B, 3, T, 224, 224) in [-1, 1] to (B, 1024) and (B, 400), averaged over time."""

    def unit(x, name, stride=1):
        weight = state[f"{name}.conv3d.weight"]
        x = functional.conv3d(_padded(x, weight.shape[2:], [stride] * 3), weight, stride=stride)
        norm = (state[f"{name}.bn.{key}"] for key in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(x, *norm, eps=1e-3).relu()

    def pool(x, kernel, stride):
        return functional.max_pool3d(_padded(x, kernel, stride), kernel, stride)

    x = pool(unit(clips, "Conv3d_1a_7x7", stride=2), (1, 3, 3), (1, 2, 2))
    x = unit(unit(x, "Conv3d_2b_1x1"), "Conv3d_2c_3x3")
    for block in MIXED:
        x, name = pool(x, *POOLS[block]) if block in POOLS else x, f"Mixed_{block}"
        deep = [unit(unit(x, f"{name}.b{n}a"), f"{name}.b{n}b") for n in (1, 2)]
        x = torch.cat(
            [unit(x, f"{name}.b0"), *deep, unit(pool(x, (3, 3, 3), (1, 1, 1)), f"{name}.b3b")], dim=1
        )
    x = functional.avg_pool3d(x, (2, 7, 7), stride=1)
    logits = functional.conv3d(x, state["logits.conv3d.weight"], state["logits.conv3d.bias"])
    return x.mean(dim=(2, 3, 4)), logits.mean(dim=(2, 3, 4))
