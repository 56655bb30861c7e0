"""CLIP (Radford et al., 2021): any checkpoint of transformers' CLIPModel."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Pictures, Text, Tower
from momentgraph.extractors.clip_text import QUICK_GELU_SLOPE, load_text_tower
from momentgraph.extractors.fast import LinearSwish
from momentgraph.extractors.pixels import Standardise, centre_square
from momentgraph.extractors.pretrained import load_pretrained, model_file, read_config
from momentgraph.extractors.settings import HubSource
from momentgraph.extractors.tokens import clip_tokens


class Projected(nn.Module):
    """A transformers tower, through its pooled output and projection, to unit vectors."""

    def __init__(self, tower: nn.Module, projection: nn.Module) -> None:
        super().__init__()
        self.tower, self.projection = tower, projection

    def forward(self, *inputs: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.tower(*inputs).pooler_output).float(), dim=-1)


def _fuse_quick_gelu(mlp: Any) -> None:
    fused = LinearSwish(mlp.fc1.in_features, mlp.fc1.out_features, device="meta")
    fused.load_state_dict(
        {key: QUICK_GELU_SLOPE * value for key, value in mlp.fc1.state_dict().items()}, assign=True
    )
    mlp.fc1, mlp.activation_fn = fused, nn.Identity()
    mlp.fc2.weight = nn.Parameter(mlp.fc2.weight / QUICK_GELU_SLOPE)


class Clip(Extractor[HubSource]):
    model_class = "CLIPModel"

    def tower(self, role: str) -> Tower:
        if role == "text":
            # A single question pays for a whole padded batch.
            return Tower(
                Text(), self._tokens, partial(load_text_tower, self.settings), cpu_batch=64, gpu_batch=2048
            )
        return Tower(Pictures(), self._picture, self._picture_network, cpu_batch=8, gpu_batch=128)

    def load(self) -> Any:
        model = load_pretrained(self.model_class, self.settings)
        for part in list(model.modules()):
            if type(getattr(part, "activation_fn", None)).__name__ == "QuickGELUActivation":
                _fuse_quick_gelu(part)
        return model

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
        model = self.load()
        standardise = Standardise(self._preprocessing["image_mean"], self._preprocessing["image_std"])
        return nn.Sequential(standardise, Projected(model.vision_model, model.visual_projection))
