"""CLIP's text tower, read straight from a transformers checkpoint.

Importing that library takes longer than all else that a question about a cached video needs.
"""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.errors import InputError
from momentgraph.extractors.blocks import Block
from momentgraph.extractors.checkpoint import load_exactly
from momentgraph.extractors.fast import LinearGelu, LinearSwish
from momentgraph.extractors.pretrained import read_config, read_tensors
from momentgraph.extractors.settings import HubSource

# A config.json may leave out what equals transformers' defaults.
DEFAULTS = {
    "vocab_size": 49408,
    "max_position_embeddings": 77,
    "hidden_size": 512,
    "intermediate_size": 2048,
    "num_hidden_layers": 12,
    "num_attention_heads": 8,
    "hidden_act": "quick_gelu",
    "layer_norm_eps": 1e-5,
}
ACTIVATIONS = {"gelu": LinearGelu, "quick_gelu": LinearSwish}
QUICK_GELU_SLOPE = 1.702  # x sigmoid(1.702 x) is swish(1.702 x) / 1.702, and swish can run inside a product
NAMES = {
    "text_model.embeddings.token_embedding.weight": "embedding",
    "text_model.embeddings.position_embedding.weight": "positions",
    "text_model.encoder.layers": "blocks",
    "text_model.final_layer_norm": "final_norm",
    "text_projection": "projection",
    "layer_norm1": "attention_norm",
    "layer_norm2": "feed_norm",
    "self_attn.out_proj": "merge",
    "mlp.fc1": "expand",
    "mlp.fc2": "contract",
}


class ClipText(nn.Module):
    def __init__(self, config: dict, output_width: int) -> None:
        super().__init__()
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        self.embedding = nn.Parameter(torch.empty(config["vocab_size"], width))
        self.positions = nn.Parameter(torch.empty(config["max_position_embeddings"], width))
        self.blocks = nn.ModuleList(
            Block(
                width,
                config["num_attention_heads"],
                causal=True,
                epsilon=epsilon,
                expand=ACTIVATIONS[config["hidden_act"]](width, config["intermediate_size"]),
            )
            for _ in range(config["num_hidden_layers"])
        )
        self.final_norm, self.projection = (
            nn.LayerNorm(width, epsilon),
            nn.Linear(width, output_width, bias=False),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N) ids to unit vectors. Attention is causal, so padding cannot reach the end marker."""
        tokens = tokens[:, : len(self.positions)]
        x = self.embedding[tokens] + self.positions[: tokens.shape[1]]
        for block in self.blocks:
            x = block(x)
        ends = (torch.arange(tokens.shape[1], device=tokens.device) * (tokens > 0)).amax(dim=1)
        return functional.normalize(
            self.projection(self.final_norm(x[torch.arange(len(x)), ends])).float(), dim=-1
        )


def load_text_tower(settings: HubSource) -> ClipText:
    whole = read_config(settings, "config.json")
    config = DEFAULTS | (whole.get("text_config") or {}) | (whole.get("text_config_dict") or {})
    if config["hidden_act"] not in ACTIVATIONS:
        raise InputError(
            f"{settings.weights}'s text tower uses {config['hidden_act']}, not gelu or quick_gelu"
        )
    with torch.device("meta"):
        tower = ClipText(config, whole.get("projection_dim", 512))
    state = _translate(read_tensors(settings), config["hidden_act"] == "quick_gelu")
    load_exactly(tower, state, settings.weights_path(), settings.remedy)
    return tower


def _translate(saved: dict[str, Tensor], is_quick_gelu: bool) -> dict[str, Tensor]:
    renamed = re.compile("|".join(map(re.escape, NAMES)))
    state = {
        renamed.sub(lambda match: NAMES[match[0]], key): value.float()
        for key, value in saved.items()
        if key.startswith("text_") and not key.endswith("position_ids")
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
