"""CLAP (Wu et al., 2023): any checkpoint of transformers' ClapModel."""

from functools import cached_property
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
    """A transformers tower, through its pooled output and projection, to unit vectors."""

    def __init__(self, tower: nn.Module, projection: nn.Module) -> None:
        super().__init__()
        self.tower, self.projection = tower, projection

    def forward(self, *inputs: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.tower(*inputs).pooler_output).float(), dim=-1)


class ProjectedSound(Projected):
    def forward(self, *inputs: Tensor) -> Tensor:
        # No row is longer than the window. transformers would mark a random one as longer, for training.
        is_longer = torch.zeros(len(inputs[0]), 1, dtype=torch.bool, device=inputs[0].device)
        return super().forward(inputs[0], is_longer)


class ProjectedText(Projected):
    def forward(self, *inputs: Tensor) -> Tensor:
        mask = inputs[0] != 0
        mask[:, 0] = True
        return super().forward(torch.where(mask, inputs[0], PADDING_ID), mask.long())


class Clap(Extractor[ClapSettings]):
    def tower(self, role: str) -> Tower:
        if role == "text":
            return Tower(Text(), self._tokens, self._text_network, cpu_batch=256, gpu_batch=2048)
        if self.settings.step_seconds > WINDOW_SECONDS:
            raise InputError(f"clap hears {WINDOW_SECONDS} s at a time; set step_seconds to that or less")
        return Tower(Sound(RATE), self._spectrogram, self._sound_network, cpu_batch=2, gpu_batch=64)

    @cached_property
    def _processor(self) -> Any:
        from transformers import ClapFeatureExtractor

        return ClapFeatureExtractor.from_pretrained(
            model_file(self.settings, "preprocessor_config.json").parent
        )

    @cached_property
    def _tokenizer_file(self) -> Path:
        return model_file(self.settings, "tokenizer.json")

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return token_ids(text, self._tokenizer_file, CONTEXT)

    def _spectrogram(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """The row's spectrogram. The checkpoint's own processor repeats it to fill the window."""
        return np.asarray(self._processor(samples, sampling_rate=RATE)["input_features"][0], np.float32)

    def _sound_network(self) -> nn.Module:
        model = load_pretrained("ClapModel", self.settings)
        return ProjectedSound(model.audio_model, model.audio_projection)

    def _text_network(self) -> nn.Module:
        model = load_pretrained("ClapModel", self.settings)
        return ProjectedText(model.text_model, model.text_projection)
