"""Tensors from files of any origin: they run no code, and take memory in proportion to their size."""

import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn, torch.eye)


def load_plain_tensors(
    file: Path | IO[bytes], stored_bytes: int, subject: object
) -> dict[str, Tensor] | None:
    """Load named, dense tensors, or give None. A path is mapped, so only what is used is read."""
    is_mapped = isinstance(file, Path) and zipfile.is_zipfile(file)
    try:
        state = torch.load(file, map_location="cpu", weights_only=True, mmap=is_mapped)
    except Exception:  # a damaged pickle can raise nearly anything
        return None
    if not isinstance(state, dict) or not all(map(_is_plain, state, state.values())):
        return None
    # With a stride of zero, one stored number can pose as any shape.
    limits.check_unpacked(sum(v.nbytes for v in state.values()), stored_bytes, limits.WEIGHTS, subject)
    return {key: value.detach() for key, value in state.items()}  # without any attributes that came along


def _is_plain(key: object, value: object) -> bool:
    is_dense = isinstance(value, Tensor) and value.layout == torch.strided and not value.is_meta
    return isinstance(key, str) and is_dense


class FittingWeights(TorchFunctionMode):
    """Stops the building of a network that is far larger than the weights that are to fill it.

    Building it on the meta device first would do too, but takes seconds of imports.
    """

    def __init__(self, weights_bytes: int, subject: object) -> None:
        super().__init__()
        self.subject, self.values = subject, 0
        # A value is stored in two bytes or more. The rest is room for scratch and unsaved tensors.
        self.limit = limits.Limit(limits.FREE_BYTES + 2 * weights_bytes, "values that its weights could fill")

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in FACTORIES:
            shape = (kwargs or {}).get("size") or args
            shape = shape[0] if shape and isinstance(shape[0], tuple | list) else shape
            self.values += math.prod(shape) ** (2 if func is torch.eye and len(shape) == 1 else 1)
            if fault := self.limit.fault(self.values):
                raise InputError(f"{self.subject} describes a network that {fault}")
        return func(*args, **(kwargs or {}))
