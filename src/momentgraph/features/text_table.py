"""Vectors by text: what the embed stages write."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from momentgraph.files import atomic


class TextTable:
    def __init__(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> None:
        self.rows = {text: row for row, text in enumerate(texts)}
        self.texts, self.vectors = list(texts), vectors

    def __getitem__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.vectors[[self.rows[text] for text in texts]]

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_bytes(save({"vectors": self.vectors}, metadata={"texts": json.dumps(self.texts)}))

    @classmethod
    def empty(cls) -> "TextTable":
        return cls([], np.empty((0, 0), np.float32))

    @classmethod
    def load(cls, path: Path) -> "TextTable":
        with safe_open(path, "np") as file:
            return cls(json.loads(file.metadata()["texts"]), file.get_tensor("vectors"))
