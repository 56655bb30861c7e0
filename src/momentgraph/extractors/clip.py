"""CLIP (Radford et al., 2021): any checkpoint of transformers' CLIPModel.

The towers are read straight from the checkpoint, since importing that library takes longer than encoding
a minute of video.
"""

import re
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from momentgraph.extractors.base import Extractor, Pictures, Text, Tower
from momentgraph.extractors.common.checkpoints import (
    load_exactly,
    model_file,
    read_config,
    read_tensors,
    rename_keys,
)
from momentgraph.extractors.common.fast import LinearGelu, LinearSwish, LinearTanhGelu, Patches
from momentgraph.extractors.common.pixels import Standardise, centre_square
from momentgraph.extractors.common.tokens import clip_tokens
from momentgraph.extractors.common.transformer import Block, PatchTransformer, TextTransformer
from momentgraph.extractors.settings import HubSource
from momentgraph.utils.errors import InputError

ACTIVATIONS = {"gelu": LinearGelu, "gelu_pytorch_tanh": LinearTanhGelu, "quick_gelu": LinearSwish}
# A config.json may leave out what equals transformers' defaults.
SHARED = {"num_hidden_layers": 12, "hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
DEFAULTS: dict[str, dict[str, Any]] = {
    "text": SHARED
    | {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 8}
    | {"vocab_size": 49408, "max_position_embeddings": 77},
    "vision": SHARED
    | {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
    | {"image_size": 224, "patch_size": 32},
}
PREFIXES = {"text": ("text_model.", "text_projection."), "vision": ("vision_model.", "visual_projection.")}
UNUSED = re.compile(r"position_ids$|message_attn\.[qk]_proj")
QUICK_GELU_SLOPE = 1.702  # x sigmoid(1.702 x) is swish(1.702 x) / 1.702, and swish can run inside a product
NAMES = {
    "text_model.": "",
    "vision_model.": "",
    "embeddings.token_embedding.weight": "embedding",
    "embeddings.position_embedding.weight": "positions",
    "embeddings.class_embedding": "class_token",
    "embeddings.patch_embedding": "patches",
    "pre_layrnorm": "first_norm",  # CLIP's spelling
    "pre_layernorm": "first_norm",
    "encoder.layers": "blocks",
    "layer_norm1": "attention_norm",
    "layer_norm2": "feed_norm",
    "self_attn.out_proj": "merge",
    "mlp.fc1": "expand",
    "mlp.fc2": "contract",
    "message_fc": "message",
    "message_ln": "message_norm",
    "message_attn.v_proj": "message_value",
    "message_attn.out_proj": "message_merge",
    "final_layer_norm": "final_norm",
    "post_layernorm": "final_norm",
    "text_projection": "projection",
    "visual_projection": "projection",
}


def _blocks(config: dict[str, Any], block: type[Block], depth: int, *, causal: bool) -> list[Block]:
    width, heads, epsilon = config["hidden_size"], config["num_attention_heads"], config["layer_norm_eps"]
    expand = partial(ACTIVATIONS[config["hidden_act"]], width, config["intermediate_size"])
    return [block(width, heads, expand=expand(), causal=causal, epsilon=epsilon) for _ in range(depth)]


def _translate(saved: dict[str, Tensor], names: dict[str, str], is_quick_gelu: bool) -> dict[str, Tensor]:
    state = rename_keys({key: value.float() for key, value in saved.items() if not UNUSED.search(key)}, names)
    for key in list(state):
        parts = [key.replace("q_proj", f"{name}_proj") for name in "qkv"]
        if "q_proj" in key and all(part in state for part in parts):
            state[key.replace("self_attn.q_proj", "query_key_value")] = torch.cat([*map(state.pop, parts)])
        elif is_quick_gelu and ".expand." in key:
            state[key] = QUICK_GELU_SLOPE * state[key]
        elif is_quick_gelu and key.endswith(".contract.weight"):
            state[key] = state[key] / QUICK_GELU_SLOPE
    return state


class ClipExtractor(Extractor[HubSource]):
    defaults: ClassVar[dict[str, dict[str, Any]]] = DEFAULTS
    names: ClassVar[dict[str, str]] = NAMES
    vision_block = Block
    is_text_causal = True

    def tower(self, role: str) -> Tower:
        if role == "text":
            # A single question pays for a whole padded batch.
            return Tower(
                Text(), self._tokens, partial(self._load, "text", Block), cpu_batch=64, gpu_batch=2048
            )
        return Tower(Pictures(), self._picture, self._picture_network, cpu_batch=8, gpu_batch=128)

    @cached_property
    def _preprocessing(self) -> dict[str, Any]:
        return read_config(self.settings, "preprocessor_config.json")

    @cached_property
    def _tokenizing(self) -> tuple[Path, int]:
        return model_file(self.settings, "tokenizer.json"), self._config("text")["max_position_embeddings"]

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return clip_tokens(text, *self._tokenizing)

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        size = self._preprocessing["size"]
        sizes = size, self._preprocessing.get("crop_size", size)
        # Older files give a number, newer ones a mapping of equal numbers.
        short_side, side = (min(size.values()) if isinstance(size, dict) else size for size in sizes)
        return centre_square(frames[0], short_side, side, Image.Resampling(self._preprocessing["resample"]))

    def _picture_network(self) -> nn.Module:
        tower = self._load("vision", self.vision_block)
        standardise = Standardise(self._preprocessing["image_mean"], self._preprocessing["image_std"])
        return nn.Sequential(standardise, tower)

    def _config(self, side: str) -> dict[str, Any]:
        whole = read_config(self.settings, "config.json")
        given = (whole.get(f"{side}_config") or {}) | (whole.get(f"{side}_config_dict") or {})
        return self.defaults[side] | given | {"output": whole.get("projection_dim", 512)}

    def _network(self, config: dict[str, Any], side: str, blocks: list[Block]) -> nn.Module:
        if side == "text":
            return TextTransformer(
                blocks, config["max_position_embeddings"], config["output"], config["vocab_size"]
            )
        patch = config["patch_size"]
        patches = Patches(3, config["hidden_size"], patch, stride=patch, bias=False)
        return PatchTransformer(blocks, (config["image_size"] // patch) ** 2 + 1, config["output"], patches)

    def _load(self, side: str, block: type[Block]) -> nn.Module:
        config, name = self._config(side), self.settings.weights
        if config["hidden_act"] not in ACTIVATIONS:
            raise InputError(f"{name}'s {side} tower uses {config['hidden_act']}, not gelu or quick_gelu")
        saved = {k: v for k, v in read_tensors(self.settings).items() if k.startswith(PREFIXES[side])}
        try:
            with torch.device("meta"):
                # Each layer has weights, so this bounds what a damaged file can make us build.
                depth = min(config["num_hidden_layers"], len(saved))
                blocks = _blocks(config, block, depth, causal=side == "text" and self.is_text_causal)
                tower = self._network(config, side, blocks)
        except (TypeError, ValueError, RuntimeError, ZeroDivisionError, IndexError, AssertionError):
            raise InputError(f"{name}'s config.json describes no {side} tower of CLIP's kind") from None
        state = _translate(saved, self.names, config["hidden_act"] == "quick_gelu")
        load_exactly(tower, state, self.settings.weights_path(), self.settings.remedy)
        return tower
