"""One video's rows for one role."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Stream:
    """Vectors, or the scores of each row's best labels. Every row carries its own start and end."""

    times: NDArray[np.float64]  # (T, 2) seconds
    values: NDArray[np.float32]  # (T, width), or (T, k) scores in falling order
    labels: NDArray[np.int32] | None = None  # (T, k) positions in the vocabulary

    def arrays(self) -> dict[str, NDArray]:
        return {name: array for name, array in vars(self).items() if array is not None}
