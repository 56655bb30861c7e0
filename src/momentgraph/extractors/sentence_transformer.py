"""A text tower alone, from a checkpoint of sentence-transformers (Reimers and Gurevych, 2019).

Its modules.json lists a transformer, a pooling and any dense layers. Shapes: B batch, N tokens, D width.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Text, Tower
from momentgraph.extractors.common.checkpoints import (
    load_exactly,
    load_preprocessor,
    load_pretrained,
    model_file,
    read_config,
    read_tensors,
)
from momentgraph.extractors.common.tokens import shifted_ids
from momentgraph.extractors.settings import HubSource
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json

Pooling = Callable[[Tensor, Tensor], Tensor]  # (B, N, D) tokens and their (B, N, 1) mask to (B, D)

# In the order in which they are joined, where a checkpoint has several.
POOLINGS: dict[str, Pooling] = {
    "cls": lambda x, mask: x[:, 0],
    "max": lambda x, mask: x.masked_fill(~mask, -torch.inf).amax(dim=1),
    "mean": lambda x, mask: (x * mask).sum(dim=1) / mask.sum(dim=1),
    "mean_sqrt_len_tokens": lambda x, mask: (x * mask).sum(dim=1) / mask.sum(dim=1).sqrt(),
    "lasttoken": lambda x, mask: x.take_along_dim(mask.sum(dim=1, keepdim=True) - 1, dim=1)[:, 0],
}
OLDER_POOLING_NAMES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}
ACTIVATIONS = {kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU)}


class Normalize(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.normalize(x.float(), dim=-1)


class PooledTransformer(nn.Module):
    def __init__(self, transformer: nn.Module, poolings: list[Pooling], context: int) -> None:
        super().__init__()
        self.transformer, self.poolings, self.context = transformer, poolings, context

    def forward(self, shifted: Tensor) -> Tensor:
        """(B, N) ids, as `shifted_ids` gives them, to (B, D)."""
        shifted = shifted[:, : self.context]  # only padding lies beyond
        mask = shifted > 0
        x = self.transformer(input_ids=(shifted - 1).clamp(min=0), attention_mask=mask.long())[0].float()
        return torch.cat([pool(x, mask[..., None]) for pool in self.poolings], dim=-1)


class SentenceTransformer(Extractor[HubSource]):
    def tower(self, role: str) -> Tower:
        return Tower(Text(), self._tokens, self._network, cpu_batch=128, gpu_batch=2048)

    @cached_property
    def _tokenizer(self) -> Any:
        return load_preprocessor("AutoTokenizer", self.settings)

    @cached_property
    def _options(self) -> dict[str, Any]:
        """How the checkpoint wants its texts: their length, case and prompt."""
        general = self.settings.weights_path() / "config_sentence_transformers.json"
        own = read_config(self.settings, "sentence_bert_config.json")
        return (read_json(general, dict[str, Any]) if general.exists() else {}) | own

    @cached_property
    def _context(self) -> int:
        positions = read_config(self.settings, "config.json").get("max_position_embeddings", 512)
        return self._options.get("max_seq_length") or min(positions, self._tokenizer.model_max_length)

    def _tokens(self, text: str) -> NDArray[np.int64]:
        prompt = self._options.get("prompts", {}).get(self._options.get("default_prompt_name")) or ""
        text = (prompt + text).strip()
        ids = self._tokenizer(text.lower() if self._options.get("do_lower_case") else text)["input_ids"]
        return shifted_ids(ids, self._context)

    def _network(self) -> nn.Module:
        modules = read_json(model_file(self.settings, "modules.json"), list[dict[str, Any]])
        kinds = [str(module.get("type")).rpartition(".")[2] for module in modules]
        folders = [Path(str(module.get("path"))).name for module in modules]
        if kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"} or folders[0]:
            raise self._unsupported(f"the modules {', '.join(kinds)}")
        poolings = self._poolings(folders[1])
        later = zip(kinds[2:], folders[2:], strict=True)
        head = [self._dense(folder) if kind == "Dense" else Normalize() for kind, folder in later]
        trunk = PooledTransformer(load_pretrained("AutoModel", self.settings), poolings, self._context)
        return nn.Sequential(trunk, *head, Normalize())

    def _poolings(self, folder: str) -> list[Pooling]:
        config = read_config(self.settings, f"{folder}/config.json")
        flags = [key.removeprefix("pooling_mode_") for key in config if "_mode_" in key and config[key]]
        flagged = [OLDER_POOLING_NAMES.get(flag, flag) for flag in flags]
        listed = config.get("pooling_mode", [])
        names = [listed] if isinstance(listed, str) else listed
        if not {*names, *flagged} <= POOLINGS.keys() or not (names or flagged):
            raise self._unsupported(f"the pooling {names or flagged}")
        if not config.get("include_prompt", True):
            raise self._unsupported("a pooling that leaves out the prompt")
        return [POOLINGS[name] for name in names or sorted(flagged, key=list(POOLINGS).index)]

    def _dense(self, folder: str) -> nn.Module:
        config = read_config(self.settings, f"{folder}/config.json")
        activation = str(config.get("activation_function", "Tanh")).rpartition(".")[2]
        if activation not in ACTIVATIONS:
            raise self._unsupported(f"the activation {activation}")
        sizes = config["in_features"], config["out_features"]
        layer = nn.ModuleDict({"linear": nn.Linear(*sizes, config.get("bias", True), device="meta")})
        state = read_tensors(self.settings, folder)
        load_exactly(layer, state, self.settings.weights_path() / folder, self.settings.remedy)
        return nn.Sequential(layer["linear"], ACTIVATIONS[activation]())

    def _unsupported(self, what: str) -> InputError:
        return InputError(f"{self.settings.weights} has {what}, which sentence-transformer cannot run")
