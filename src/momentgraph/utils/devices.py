"""Choosing a device, making it repeatable, and living within its memory."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from momentgraph.utils.errors import InputError


def pick_device() -> torch.device:
    """MOMENTGRAPH_DEVICE if it is set; otherwise CUDA, then MPS, then the CPU."""
    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    name = os.environ.get("MOMENTGRAPH_DEVICE") or best
    if name not in (present := ["cpu", best, *(f"cuda:{n}" for n in range(torch.cuda.device_count()))]):
        choices = ", ".join(dict.fromkeys(present))
        raise InputError(f"MOMENTGRAPH_DEVICE is {name!r}, but this machine's devices are: {choices}")
    if name.startswith("cuda"):
        _make_cuda_repeatable()
    if name.startswith("cuda:"):
        torch.cuda.set_device(name)  # or pinning memory would also claim room on the first GPU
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


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory, a copy to a GPU does not wait for the kernels that are queued there."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + idle
    import psutil

    return int(psutil.virtual_memory().available)


@contextmanager
def naming_the_setting(remedy: str) -> Iterator[None]:
    """Turn running out of a device's memory into a message that ends with `remedy`."""
    try:
        yield
    except RuntimeError as error:
        # Only CUDA's allocator has a class of its own. MPS, cuBLAS and the CPU tell it in words.
        words = ("out of memory", "ALLOC_FAILED", "can't allocate memory")
        if not isinstance(error, torch.OutOfMemoryError) and not any(word in str(error) for word in words):
            raise
        raise InputError(f"The device ran out of memory; {remedy}") from None


def one_numpy_thread() -> AbstractContextManager[object]:
    """NumPy's idle threads spin against PyTorch's, where the two take turns or run side by side."""
    return _numpy_pools().limit(limits=1)


@cache
def _numpy_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")
