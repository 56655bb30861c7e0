"""Reading CLIP's towers straight from a transformers checkpoint.

Importing that library takes longer than encoding a minute of video, or answering a question about it.
"""

import re
from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor, nn

from momentgraph.errors import InputError
from momentgraph.extractors.checkpoint import load_exactly
from momentgraph.extractors.clip_towers import ACTIVATIONS
from momentgraph.extractors.pretrained import read_config, read_tensors
from momentgraph.extractors.settings import HubSource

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
