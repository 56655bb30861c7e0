"""A pickle of NumPy arrays, read without NumPy's own constructors, which trust the sizes and flags in it."""

import codecs
import pickle
import re
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from momentgraph.utils import limits


class _Type:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch("[fiub][1248]", code):
            raise ValueError(code)
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: object) -> None:
        """The shape that is announced here is ignored, since only the bytes can vouch for one."""

    def __setstate__(self, state: tuple) -> None:
        _, shape, kind, is_fortran, data = state
        self.fill(data.encode("latin1") if isinstance(data, str) else data, kind, shape, "CF"[is_fortran])

    def fill(self, data: bytes, kind: _Type, shape: tuple[int, ...], order: Any) -> "_Array":
        self.values = np.frombuffer(data, kind.dtype).reshape(shape, order=order)
        return self


STAND_INS = {
    "numpy.dtype": _Type,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.numeric._frombuffer": lambda *parts: _Array().fill(*parts),
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: codecs.encode(text, "latin1"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in: Any = STAND_INS[f"{module}.{name}".replace("numpy._core", "numpy.core")]
        return lambda *arguments: stand_in(*arguments)  # a pickle can set attributes on what it is given


def read_model_arrays(path: Path) -> dict[str, NDArray]:
    """The arrays under the key "model". Any other content raises whatever it happens to."""
    with path.open("rb") as file:
        state = _ArraysOnly(file, encoding="latin1").load()["model"]
    arrays = {key: array.values for key, array in state.items()}
    # One stored array can be listed under any number of names.
    limits.check_unpacked(sum(a.nbytes for a in arrays.values()), path.stat().st_size, limits.WEIGHTS, path)
    return arrays
