"""What callers pass to the scores: lists, arrays, tensors or data frames."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np


def rows_of(values: Any, name: str) -> list[Any]:
    """By position. Indexing a data frame would give its columns, and a series would follow its labels."""
    if isinstance(values, Mapping | Set):
        raise ValueError(f"{name} must be a list or an array, in order; got a {type(values).__name__}")
    return list(np.asarray(values) if hasattr(values, "__array__") else values)
