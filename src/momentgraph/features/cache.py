"""Encoded videos and texts, kept outside the workspace under everything that decided them."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from momentgraph.files import atomic, cache_folder


class Cache:
    """Named arrays by content hash, for one encoder."""

    def __init__(self, encoder_key: str) -> None:
        self.folder = cache_folder() / "features" / encoder_key[:32]

    def get(self, content: str) -> dict[str, NDArray] | None:
        """None if the entry is absent, or fails the checksums that its zip format carries."""
        try:
            with zipfile.ZipFile(self.folder / content[:2] / f"{content}.npz") as entry:
                return {name.removesuffix(".npy"): _read(entry, name) for name in entry.namelist()} or None
        except (OSError, zipfile.BadZipFile, ValueError, EOFError, NotImplementedError, RuntimeError):
            return None

    def put(self, content: str, arrays: Mapping[str, NDArray]) -> None:
        with atomic(self.folder / content[:2] / f"{content}.npz") as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)


def _read(entry: zipfile.ZipFile, name: str) -> NDArray:
    # Reading the member whole verifies it before NumPy trusts its header.
    array: NDArray = np.load(io.BytesIO(entry.read(name)))
    return array
