"""ImageBind-Huge (Girdhar et al., 2023) from its official checkpoint, with OV-AVEBench's preprocessing.

All three towers give unit vectors. The released model then scales audio by 20 and text by about 100;
a model that wants those lengths applies them itself.
"""

import re
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Pictures, Sound, Text, Tower
from momentgraph.extractors.catalogue import ImageBindSettings, XClipSettings
from momentgraph.extractors.common.checkpoints import load_exactly, read_checkpoint, rename_keys
from momentgraph.extractors.common.fast import Patches
from momentgraph.extractors.common.filterbank import MEL_BINS, RATE, log_mel
from momentgraph.extractors.common.pixels import Standardise, centre_square
from momentgraph.extractors.common.tokens import clip_tokens
from momentgraph.extractors.common.transformer import Block, PatchTransformer, TextTransformer
from momentgraph.extractors.common.weights import default_path, local_checksum
from momentgraph.utils.downloads import hub_file
from momentgraph.utils.errors import InputError

PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
PIXEL_DEVIATION = (0.26862954, 0.26130258, 0.27577711)
CONTEXT, VOCABULARY_SIZE = 77, 49408
TOKENIZER_SHA256 = "a75dc79c6ec004a7e2d346c20e0af8d29aa2b251ea356964718aef8b8f052e80"
SPECTROGRAM_FRAMES = 204
SPECTROGRAM_MEAN, SPECTROGRAM_DEVIATION = -4.268, 9.138

MODALITIES = ("vision", "audio", "text", "depth", "thermal", "imu")
PUBLISHED_KEY = re.compile(rf"modality_(\w+)\.({'|'.join(MODALITIES)})\.(.+)")
# The causal mask and the output scales hold nothing that unit vectors need.
UNUSED_KEYS = {"preprocessors.mask", "postprocessors.1.log_logit_scale"}
NAMES = {
    "preprocessors.cls_token": "class_token",
    "preprocessors.pos_embedding_helper.pos_embed": "positions",
    "preprocessors.pos_embed": "positions",
    "preprocessors.token_embedding.weight": "embedding",
    "preprocessors.rgbt_stem.proj.1": "patches",
    "preprocessors.rgbt_stem.proj": "patches",
    "preprocessors.rgbt_stem.norm_layer": "patch_norm",
    "trunks.pre_transformer_layer.0": "first_norm",
    "trunks.blocks": "blocks",
    "norm_1": "attention_norm",
    "attn.in_proj_": "query_key_value.",
    "attn.out_proj": "merge",
    "attn.bias_k": "extra_key",
    "attn.bias_v": "extra_value",
    "norm_2": "feed_norm",
    "mlp.fc1": "expand",
    "mlp.fc2": "contract",
    "heads.0": "final_norm",
    "heads.2": "projection",
    "heads.proj.0": "final_norm",
    "heads.proj.1": "projection",
}


class ImageBind(Extractor[ImageBindSettings]):
    def tower(self, role: str) -> Tower:
        if role == "audio":
            sound = Sound(RATE, first_channel=True)
            return Tower(sound, spectrogram, partial(self.build, "audio"), cpu_batch=4, gpu_batch=256)
        if role == "text":
            tokens = partial(clip_tokens, tokenizer_file=find_tokenizer(), context=CONTEXT)
            return Tower(Text(), tokens, partial(self.build, "text"), cpu_batch=128, gpu_batch=1024)
        return Tower(Pictures(), picture, partial(self.build, "vision"), cpu_batch=4, gpu_batch=64)

    def build(self, modality: str) -> nn.Module:
        """One modality's network, sized by the checkpoint, behind the step that shapes its input."""
        path, remedy = self.settings.weights_path(), self.settings.remedy
        state = {k: v for k, v in read_checkpoint(path, remedy).items() if _may_belong_to(modality, k)}
        projection = state.get(f"modality_heads.{modality}.{'proj.1' if modality == 'text' else '2'}.weight")
        depth = len({match[1] for key in state if (match := re.search(r"\.blocks\.(\d+)", key))})
        if projection is None or not depth:
            raise InputError(f"{path} holds no ImageBind {modality} tower. {remedy}")
        network = self.network(modality, state, depth, projection.shape[1], projection.shape[0])
        if modality == "audio":
            return nn.Sequential(nn.Unflatten(1, (1, MEL_BINS)), network)
        return (
            nn.Sequential(Standardise(PIXEL_MEAN, PIXEL_DEVIATION), network)
            if modality == "vision"
            else network
        )

    def network(
        self, modality: str, state: dict[str, Tensor], depth: int, width: int, output: int
    ) -> nn.Module:
        network: nn.Module
        with torch.device("meta"):
            heads, is_text, is_audio = (
                12 if modality == "audio" else 16,
                modality == "text",
                modality == "audio",
            )
            blocks = [Block(width, heads, causal=is_text, extra_key=is_audio) for _ in range(depth)]
            if is_text:
                network = TextTransformer(blocks, CONTEXT, output, VOCABULARY_SIZE)
            elif is_audio:  # (B, 1, 128, 204) gives 228 patches
                network = PatchTransformer(blocks, 229, output, Patches(1, width, 16, stride=10, bias=False))
            else:  # (B, 3, 224, 224) gives 256
                network = PatchTransformer(blocks, 257, output, Patches(3, width, 14, stride=14, bias=False))
        load_exactly(network, _translate(state), self.settings.weights_path(), self.settings.remedy)
        return network


class ImageBindReference(ImageBind):
    """ImageBind through its makers' package, in float32, to check the fast path against."""

    libraries = ("imagebind", "imagebind-unofficial")

    def versions(self) -> dict[str, str | None]:
        import_models()  # so that its absence shows before any work
        return super().versions()

    def network(
        self, modality: str, state: dict[str, Tensor], depth: int, width: int, output: int
    ) -> nn.Module:
        sizes = {f"{other}_num_blocks": 0 for other in MODALITIES}
        sizes |= {f"{modality}_embed_dim": width, f"{modality}_num_blocks": depth}
        model = import_models().ImageBindModel(out_embed_dim=output, text_num_heads=16, **sizes)
        for part in model.children():
            for other in set(part) - {modality}:
                del part[other]
        load_exactly(model, state, self.settings.weights_path(), self.settings.remedy)
        return OneModality(model, modality)


class OneModality(nn.Module):
    def __init__(self, model: nn.Module, modality: str) -> None:
        super().__init__()
        self.model, self.modality = model, modality

    def forward(self, batch: Tensor) -> Tensor:
        if self.modality == "text":
            batch = functional.pad(batch, (0, CONTEXT - batch.shape[1]))
        return functional.normalize(self.model({self.modality: batch})[self.modality], dim=-1)


def find_tokenizer() -> Path:
    """Find CLIP's vocabulary, which the checkpoint lacks: a copy beside the weights, or else X-CLIP's."""
    xclip, copy = XClipSettings(), default_path("clip-tokenizer.json")
    url = f"https://huggingface.co/{xclip.weights}/resolve/{xclip.commit()}/tokenizer.json"
    remedy = f"ImageBind's text tower needs its tokenizer: save {url} as {copy}."
    if not copy.exists():
        return hub_file(xclip.weights, xclip.commit(), "tokenizer.json", remedy)
    local_checksum(copy, TOKENIZER_SHA256, remedy)
    return copy


def import_models() -> Any:
    """Import the package's models without its loaders, which fail beside a current PyTorch."""
    sys.modules.setdefault("imagebind.data", ModuleType("imagebind.data"))
    try:
        from imagebind.models import imagebind_model
    except ImportError as error:
        raise InputError(
            f"imagebind-reference lacks {error.name}; run `momentgraph setup imagebind`"
        ) from None
    return imagebind_model


def picture(frames: list[Image.Image]) -> NDArray[np.uint8]:
    return centre_square(frames[0], 224, 224, Image.Resampling.BICUBIC, round_margin=True)


def spectrogram(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Repeat a window to the two seconds that the tower expects: (128, 204).

    The benchmark first subtracts the window's mean, which the filterbank's own frame means cancel.
    """
    if len(samples) > 2 * RATE:
        raise InputError("imagebind hears two seconds at a time; set step_seconds to 2 or less")
    energies = log_mel(np.resize(samples, 2 * RATE))
    padded = np.pad(energies, ((0, 0), (0, SPECTROGRAM_FRAMES - energies.shape[1])))
    return (padded - SPECTROGRAM_MEAN) / SPECTROGRAM_DEVIATION


def _may_belong_to(modality: str, key: str) -> bool:
    """Whether a key is of no other tower. One of no tower at all stays, so that it is refused."""
    match = PUBLISHED_KEY.fullmatch(key)
    return match is None or match[2] == modality


def _translate(published: dict[str, Tensor]) -> dict[str, Tensor]:
    state = {PUBLISHED_KEY.sub(r"\1.\3", key): value for key, value in published.items()}
    state = rename_keys({key: value for key, value in state.items() if key not in UNUSED_KEYS}, NAMES)
    for key, value in state.items():
        if value.ndim == 5:  # a still image fills both frames of the 2 x 14 x 14 kernel, so they add up
            state[key] = value.sum(dim=2)
        elif value.ndim == 3 and key in ("positions", "class_token"):
            state[key] = value.squeeze(0, 1)
    return state
