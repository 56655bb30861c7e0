"""CLAP (Wu et al., 2023): any checkpoint of transformers' ClapModel."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Sound, Text, Tower
from momentgraph.extractors.catalogue import ClapSettings
from momentgraph.extractors.common.checkpoints import load_pretrained, model_file
from momentgraph.extractors.common.tokens import token_ids
from momentgraph.utils.errors import InputError

RATE, WINDOW_SECONDS = 48_000, 10
CONTEXT = 76
PADDING_ID = 1  # RoBERTa's; its start marker is 0


class Projected(nn.Module):
    """One of a ClapModel's towers, through its pooled output and projection, to unit vectors."""

    def __init__(self, settings: ClapSettings, side: str) -> None:
        super().__init__()
        model, self.side = load_pretrained("ClapModel", settings), side
        self.tower, self.projection = getattr(model, f"{side}_model"), getattr(model, f"{side}_projection")

    def forward(self, rows: Tensor) -> Tensor:
        if self.side == "text":
            mask = rows != 0
            mask[:, 0] = True
            output = self.tower(torch.where(mask, rows, PADDING_ID), mask.long())
        else:  # no row is longer than the window, though transformers would mark a random one so
            output = self.tower(rows, torch.zeros(len(rows), 1, dtype=torch.bool, device=rows.device))
        return functional.normalize(self.projection(output.pooler_output).float(), dim=-1)


class Clap(Extractor[ClapSettings]):
    def tower(self, role: str) -> Tower:
        build = partial(Projected, self.settings, role)
        if role == "text":
            return Tower(Text(), self._tokens, build, cpu_batch=256, gpu_batch=2048)
        if self.settings.step_seconds > WINDOW_SECONDS:
            raise InputError(f"clap hears {WINDOW_SECONDS} s at a time; set step_seconds to that or less")
        return Tower(Sound(RATE), self._spectrogram, build, cpu_batch=2, gpu_batch=64)

    @cached_property
    def _processor(self) -> Any:
        from transformers import ClapFeatureExtractor

        folder = model_file(self.settings, "preprocessor_config.json").parent
        return ClapFeatureExtractor.from_pretrained(folder)

    @cached_property
    def _tokenizer_file(self) -> Path:
        return model_file(self.settings, "tokenizer.json")

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return token_ids(text, self._tokenizer_file, CONTEXT)

    def _spectrogram(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """The row's spectrogram. The checkpoint's own processor repeats it to fill the window."""
        return np.asarray(self._processor(samples, sampling_rate=RATE)["input_features"][0], np.float32)
