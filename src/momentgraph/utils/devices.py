"""Choosing a device, making it repeatable, and living within its memory."""

import multiprocessing
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console

# PyTorch's default build is for CUDA 13, which needs this driver and this compute capability.
CUDA_13_DRIVER, CUDA_13_CAPABILITY = 580, 7.5


def pick_device() -> torch.device:
    """MOMENTGRAPH_DEVICE if it is set, or else CUDA, MPS or the CPU. An unusable GPU is an error."""
    name = os.environ.get("MOMENTGRAPH_DEVICE")
    if name != "cpu":
        best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        if best == "cpu" and _installed_gpus():
            raise _unusable_gpu("finds no CUDA device")
        present = ["cpu", best, *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
        if (name := name or best) not in present:
            choices = ", ".join(dict.fromkeys(present))
            raise InputError(f"MOMENTGRAPH_DEVICE is {name!r}, but this machine's devices are: {choices}")
    if (device := torch.device(name)).type == "cuda":
        _prepare_cuda(device)
    _announce(device)
    return device


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return f"{device} ({torch.get_num_threads()} threads)" if device.type == "cpu" else str(device)


@cache
def _announce(device: torch.device) -> None:
    if not multiprocessing.parent_process():  # a cluster's workers stay quiet
        console.print(f"Device: {describe_device(device)}")


def _installed_gpus() -> list[list[str]]:
    """The name, driver and compute capability of each NVIDIA GPU, unless the job is to use none."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles") or not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [fields for line in lines if len(fields := line.split(", ")) == 3]


def _unusable_gpu(fault: str) -> InputError:
    name, driver, capability = next(iter(_installed_gpus()), ["GPU", "0", "0"])
    is_recent = int(driver.split(".")[0]) >= CUDA_13_DRIVER and float(capability) >= CUDA_13_CAPABILITY
    return InputError(
        f"This machine has a {name} (driver {driver}), but PyTorch {torch.__version__} {fault}. "
        "Set MOMENTGRAPH_DEVICE=cpu, or install a build that fits:\n"
        "  pip install --force-reinstall 'torch<2.15' torchvision "
        f"--index-url https://download.pytorch.org/whl/{'cu130' if is_recent else 'cu126'}"
    )


def _prepare_cuda(device: torch.device) -> None:
    """Check that the GPU runs a kernel, and make its results repeat."""
    if device.index is not None:
        torch.cuda.set_device(device)  # or pinning memory would also claim room on the first GPU
    try:
        torch.ones(1, device=device).add(1).cpu()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise InputError(f"{device} cannot be used: {str(error).splitlines()[0]}") from None
        raise _unusable_gpu("has no kernels for it") from None
    # PyTorch 2.14 sends some products to Triton, which needs a C compiler and Python's headers.
    if native := getattr(torch.backends, "python_native", None):
        native.disable_operations("bmm")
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
