"""Encoded videos and texts, kept outside the workspace under everything that decided them."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from momentgraph.files import cache_folder, read_entry, write_entry

ABOUT = "about"  # names the encoder for `momentgraph cache`; its date is that of the last use


class Cache:
    """Named arrays by content hash, for one encoder."""

    def __init__(self, encoder_key: str, about: str) -> None:
        self.folder = cache_folder() / "features" / encoder_key[:32]
        with suppress(OSError):  # a cache on a full disk can still be read
            write_entry(self.folder / ABOUT, about.encode())

    def get(self, content: str) -> dict[str, NDArray] | None:
        """None if the entry is absent or damaged."""
        payload = read_entry(self.folder / f"{content[:2]}/{content}")
        return None if payload is None else dict(sorted(load(payload).items()))

    def put(self, content: str, arrays: Mapping[str, NDArray]) -> None:
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_entry(self.folder / f"{content[:2]}/{content}", save(packed))
