"""CLIP (Radford et al., 2021): any checkpoint of transformers' CLIPModel."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import nn

from momentgraph.extractors.base import Extractor, Pictures, Text, Tower
from momentgraph.extractors.blocks import Block
from momentgraph.extractors.clip_checkpoint import load_tower
from momentgraph.extractors.clip_towers import ClipText, ClipVision
from momentgraph.extractors.pixels import Standardise, centre_square
from momentgraph.extractors.pretrained import model_file, read_config
from momentgraph.extractors.settings import HubSource
from momentgraph.extractors.tokens import clip_tokens


class Clip(Extractor[HubSource]):
    vision_block = Block

    def tower(self, role: str) -> Tower:
        if role == "text":
            # A single question pays for a whole padded batch.
            build = partial(load_tower, self.settings, "text", ClipText)
            return Tower(Text(), self._tokens, build, cpu_batch=64, gpu_batch=2048)
        return Tower(Pictures(), self._picture, self._picture_network, cpu_batch=8, gpu_batch=128)

    @cached_property
    def _preprocessing(self) -> dict[str, Any]:
        return read_config(self.settings, "preprocessor_config.json")

    @cached_property
    def _tokenizer_file(self) -> Path:
        return model_file(self.settings, "tokenizer.json")

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return clip_tokens(text, self._tokenizer_file)

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        size = self._preprocessing["size"]
        sizes = size, self._preprocessing.get("crop_size", size)
        # Older files give a number, newer ones a mapping of equal numbers.
        short_side, side = (min(size.values()) if isinstance(size, dict) else size for size in sizes)
        return centre_square(frames[0], short_side, side, Image.Resampling(self._preprocessing["resample"]))

    def _picture_network(self) -> nn.Module:
        tower = load_tower(self.settings, "vision", partial(ClipVision, block=self.vision_block))
        standardise = Standardise(self._preprocessing["image_mean"], self._preprocessing["image_std"])
        return nn.Sequential(standardise, tower)
