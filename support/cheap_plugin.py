"""An extractor that costs next to nothing, for tests and benchmarks of everything around the encoder.

A workspace gets a copy as `cheap.py`.
"""

import os
import zlib
from pathlib import Path

import numpy as np
import torch
from torch import nn

from momentgraph.extractors.base import Extractor, Pictures, Sound, Text, Tower

INPUTS = 48


class Projection(nn.Module):
    def __init__(self, options):
        super().__init__()
        values = np.random.default_rng(0).normal(size=(INPUTS, options.get("width", 16)))
        self.register_buffer("matrix", torch.from_numpy(values).float())
        self.batches, self.fuse = 0, options.get("fuse")

    def forward(self, rows):
        self.batches += 1
        if self.fuse and self.batches == 3:
            self.blow()
        return nn.functional.normalize(rows.float() @ self.matrix, dim=-1)

    def blow(self):
        """Kill the first process that gets here, if the file `fuse` exists."""
        try:
            Path(self.fuse).unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), 9)


class Cheap(Extractor):
    roles = ("visual", "audio", "text")

    def tower(self, role):
        reads, prepare, batch = {
            "visual": (
                Pictures(),
                lambda frames: np.asarray(frames[0].resize((4, 4))).ravel() / 255 - 0.5,
                8,
            ),
            "audio": (Sound(16_000), lambda samples: samples[8000 : 8000 + INPUTS], 8),
            "text": (Text(), tokens, 8 * INPUTS),
        }[role]
        return Tower(reads, prepare, lambda: Projection(self.settings.options), batch, batch)


def tokens(text):
    return np.random.default_rng(zlib.crc32(text.encode())).integers(-9, 10, INPUTS)
