"""What callers pass to the scores: lists, arrays, tensors or data frames."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np


def rows_of(values: Any, name: str) -> Any:
    """Take rows by position. A data frame would give its columns, and a series follow its labels."""
    if isinstance(values, Mapping | Set):
        raise ValueError(f"{name} must be a list or an array, in order; got a {type(values).__name__}")
    return np.asarray(values) if hasattr(values, "__array__") else list(values)


def is_table(rows: Any, kinds: str, width: int | None = None) -> bool:
    """Tell if it is an array of equal rows of these kinds of number, which need no check one by one."""
    is_even = isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.size > 0
    return is_even and rows.dtype.kind in kinds and width in (None, rows.shape[1])
