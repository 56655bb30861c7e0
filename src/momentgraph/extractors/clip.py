"""CLIP (Radford et al., 2021): any checkpoint of transformers' CLIPModel.

The towers are read straight from the checkpoint, since importing that library takes longer than encoding
a minute of video. Shapes: B batch, N tokens, D width.
"""

import re
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Pictures, Text, Tower
from momentgraph.extractors.common.checkpoints import load_exactly, model_file, read_config, read_tensors
from momentgraph.extractors.common.fast import LinearGelu, LinearSwish, Patches
from momentgraph.extractors.common.pixels import Standardise, centre_square
from momentgraph.extractors.common.tokens import clip_tokens
from momentgraph.extractors.common.transformer import Block
from momentgraph.extractors.settings import HubSource
from momentgraph.utils.errors import InputError

ACTIVATIONS = {"gelu": LinearGelu, "quick_gelu": LinearSwish}


class MessageBlock(Block):
    """X-CLIP's block, in which a clip's frames exchange messages. Here each frame is a still clip.

    Attention among equal messages returns their value, so it needs neither queries nor keys.
    """

    def __init__(self, width: int, heads: int, **options: Any) -> None:
        super().__init__(width, heads, **options)
        self.message, self.message_norm = nn.Linear(width, width), nn.LayerNorm(width, options["epsilon"])
        self.message_value, self.message_merge = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, first_only: bool = False) -> Tensor:
        message = self.message(x[:, :1]).float()  # (B, 1, D)
        message = message + self.message_merge(self.message_value(self.message_norm(message)))
        return super().forward(torch.cat([x, message], dim=1), first_only)[:, : x.shape[1]]


class ClipTrunk(nn.Module):
    """What the towers share: positions, blocks, and the projection of one token to a unit vector."""

    def __init__(self, config: dict[str, Any], tokens: int, block: type[Block], *, causal: bool) -> None:
        super().__init__()
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        self.positions = nn.Parameter(torch.empty(tokens, width))
        self.blocks = nn.ModuleList(
            block(
                width,
                config["num_attention_heads"],
                causal=causal,
                epsilon=epsilon,
                expand=ACTIVATIONS[config["hidden_act"]](width, config["intermediate_size"]),
            )
            for _ in range(config["num_hidden_layers"])
        )
        self.final_norm = nn.LayerNorm(width, epsilon)
        self.projection = nn.Linear(width, config["output_width"], bias=False)

    def project(self, token: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.final_norm(token)).float(), dim=-1)


class ClipText(ClipTrunk):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config, config["max_position_embeddings"], Block, causal=True)
        self.embedding = nn.Parameter(torch.empty(config["vocab_size"], config["hidden_size"]))

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N) ids to unit vectors. Attention is causal, so padding cannot reach the end marker."""
        tokens = tokens[:, : len(self.positions)]
        x = self.embedding[tokens] + self.positions[: tokens.shape[1]]
        for block in self.blocks:
            x = block(x)
        ends = (torch.arange(tokens.shape[1], device=tokens.device) * (tokens > 0)).amax(dim=1)
        return self.project(x[torch.arange(len(x)), ends])


class ClipVision(ClipTrunk):
    def __init__(self, config: dict[str, Any], block: type[Block]) -> None:
        width, patch = config["hidden_size"], config["patch_size"]
        super().__init__(config, (config["image_size"] // patch) ** 2 + 1, block, causal=False)
        self.patches = Patches(3, width, patch, stride=patch, bias=False)
        self.class_token = nn.Parameter(torch.empty(width))
        self.first_norm = nn.LayerNorm(width, config["layer_norm_eps"])

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patches(pixels)  # (B, 3, side, side) -> (B, N - 1, D)
        x = torch.cat([self.class_token.expand(len(pixels), 1, -1), patches], dim=1)
        x = self.first_norm(x + self.positions)
        for block in self.blocks:
            x = block(x, first_only=block is self.blocks[-1])
        return self.project(x[:, 0])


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


def load_tower(
    settings: HubSource, side: Literal["text", "vision"], make: Callable[[dict[str, Any]], nn.Module]
) -> nn.Module:
    whole = read_config(settings, "config.json")
    config = DEFAULTS[side] | (whole.get(f"{side}_config") or {}) | (whole.get(f"{side}_config_dict") or {})
    if config["hidden_act"] not in ACTIVATIONS:
        raise InputError(
            f"{settings.weights}'s {side} tower uses {config['hidden_act']}, not gelu or quick_gelu"
        )
    saved = {key: value for key, value in read_tensors(settings).items() if key.startswith(PREFIXES[side])}
    try:
        with torch.device("meta"):
            # Each layer has weights, so this bounds what a damaged file can make us build.
            depth = min(config["num_hidden_layers"], len(saved))
            tower = make(
                config | {"num_hidden_layers": depth, "output_width": whole.get("projection_dim", 512)}
            )
    except (TypeError, ValueError, RuntimeError, ZeroDivisionError):
        raise InputError(f"{settings.weights}'s config.json describes no {side} tower of CLIP") from None
    state = _translate(saved, config["hidden_act"] == "quick_gelu")
    load_exactly(tower, state, settings.weights_path(), settings.remedy)
    return tower


def _translate(saved: dict[str, Tensor], is_quick_gelu: bool) -> dict[str, Tensor]:
    renamed = re.compile("|".join(map(re.escape, NAMES)))
    state = {
        renamed.sub(lambda match: NAMES[match[0]], key): value.float()
        for key, value in saved.items()
        if not UNUSED.search(key)
    }
    for key in list(state):
        parts = [key.replace("q_proj", f"{name}_proj") for name in "qkv"]
        if "q_proj" in key and all(part in state for part in parts):
            state[key.replace("self_attn.q_proj", "query_key_value")] = torch.cat([*map(state.pop, parts)])
        elif is_quick_gelu and ".expand." in key:
            state[key] = QUICK_GELU_SLOPE * state[key]
        elif is_quick_gelu and key.endswith(".contract.weight"):
            state[key] = state[key] / QUICK_GELU_SLOPE
    return state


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
