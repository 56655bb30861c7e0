"""Features that stay in their store until they are asked for, so a data set need not fit in memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

Reader = Callable[[], NDArray[np.float32]]


@dataclass(frozen=True, eq=False)
class StoredRows:
    """Some rows of one video's features. `np.asarray` reads them, and `Model.stack` also keeps them."""

    read: Reader  # gives the whole video, so that its pieces share one copy
    rows: range

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "StoredRows":
        return StoredRows(self.read, self.rows[rows])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.float32]:
        return np.array(self.read()[self.as_slice], dtype)

    def __deepcopy__(self, memo: object) -> "StoredRows":
        return self  # so that a model can be copied; an open store cannot

    @property
    def as_slice(self) -> slice:
        return slice(self.rows.start, self.rows.stop, self.rows.step)


Rows = NDArray[np.float32] | StoredRows
