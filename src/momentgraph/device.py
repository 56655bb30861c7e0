"""Choosing a device, and making it repeatable."""

import os

import torch

from momentgraph.errors import InputError


def pick_device() -> torch.device:
    """MOMENTGRAPH_DEVICE if it is set; otherwise CUDA, then MPS, then the CPU."""
    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    name = os.environ.get("MOMENTGRAPH_DEVICE") or best
    if name.partition(":")[0] not in (best, "cpu"):
        raise InputError(f"MOMENTGRAPH_DEVICE is {name!r}, but the best device on this machine is {best!r}")
    if name.startswith("cuda"):
        _make_cuda_repeatable()
    return torch.device(name)


def _make_cuda_repeatable() -> None:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.allow_tf32 = False  # float32 is the yardstick for reduced precision


def fast_dtype(device: torch.device) -> torch.dtype:
    """The 16-bit type that the hardware multiplies natively, or float32 where there is none."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "mps":
        return torch.float16
    is_native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if is_native else torch.float32
