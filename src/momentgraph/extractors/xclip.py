"""X-CLIP (Ni et al., 2022), one vector for each frame: these match sentences better than its pooled one."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Pictures, Text, Tower
from momentgraph.extractors.pixels import Standardise, centre_square
from momentgraph.extractors.pretrained import load_pretrained, read_config
from momentgraph.extractors.settings import XClipSettings
from momentgraph.extractors.tokens import CONTEXT, clip_tokens


class Projected(nn.Module):
    """A transformers tower, through its pooled output and projection, to unit vectors."""

    def __init__(self, first: nn.Module, tower: nn.Module, projection: nn.Module) -> None:
        super().__init__()
        self.first, self.tower, self.projection = first, tower, projection

    def forward(self, batch: Tensor) -> Tensor:
        pooled = self.tower(self.first(batch)).pooler_output
        return functional.normalize(self.projection(pooled).float(), dim=-1)


class WithinContext(nn.Module):
    """Cuts off padding that reaches beyond the learnt positions."""

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens[:, :CONTEXT]


class XClip(Extractor[XClipSettings]):
    def tower(self, role: str) -> Tower:
        if role == "text":
            return Tower(Text(), self._tokens, self._text_network, cpu_batch=256, gpu_batch=2048)
        return Tower(Pictures(), self._picture, self._picture_network, cpu_batch=16, gpu_batch=128)

    @cached_property
    def _preprocessing(self) -> dict[str, Any]:
        return read_config(self.settings, "preprocessor_config.json")

    @cached_property
    def _tokenizer_file(self) -> Path:
        return self.settings.weights_path() / "tokenizer.json"

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return clip_tokens(text, self._tokenizer_file)

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        size = self._preprocessing["size"]
        side = size["shortest_edge"] if isinstance(size, dict) else size
        return centre_square(frames[0], side, Image.Resampling(self._preprocessing["resample"]))

    def _picture_network(self) -> nn.Module:
        model = load_pretrained("XCLIPModel", self.settings)
        # Each frame is a still clip. Eight equal frames exchange equal messages, so one gives their result.
        for layer in model.vision_model.encoder.layers:
            layer.num_frames = 1
        standardise = Standardise(self._preprocessing["image_mean"], self._preprocessing["image_std"])
        return Projected(standardise, model.vision_model, model.visual_projection)

    def _text_network(self) -> nn.Module:
        model = load_pretrained("XCLIPModel", self.settings)
        return Projected(WithinContext(), model.text_model, model.text_projection)
