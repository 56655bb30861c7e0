"""ImageBind-Huge from its official checkpoint, with OV-AVEBench's preprocessing.

All three towers give unit vectors. The released model then scales audio by 20 and text by about 100;
a model that wants those lengths applies them itself.
"""

import re
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from momentgraph.errors import InputError
from momentgraph.extractors.base import Extractor, Pictures, Sound, Text, Tower
from momentgraph.extractors.catalogue import ImageBindSettings, XClipSettings
from momentgraph.extractors.checkpoint import load_exactly, read_checkpoint
from momentgraph.extractors.filterbank import RATE, log_mel
from momentgraph.extractors.imagebind_towers import AudioTower, TextTower, VisionTower
from momentgraph.extractors.pixels import centre_square
from momentgraph.extractors.tokens import clip_tokens
from momentgraph.extractors.weights import hub_file

SPECTROGRAM_FRAMES = 204
SPECTROGRAM_MEAN, SPECTROGRAM_DEVIATION = -4.268, 9.138

TOWERS = {"vision": VisionTower, "audio": AudioTower, "text": TextTower}
PUBLISHED_KEY = re.compile(r"modality_(\w+)\.(vision|audio|text|depth|thermal|imu)\.(.+)")
# The causal mask and the output scales hold nothing that unit vectors need.
UNUSED_KEYS = {"preprocessors.mask", "postprocessors.1.log_logit_scale"}
OUR_NAMES = {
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
            return Tower(Text(), self._tokens, partial(self.build, "text"), cpu_batch=128, gpu_batch=1024)
        return Tower(Pictures(), picture, partial(self.build, "vision"), cpu_batch=4, gpu_batch=64)

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return clip_tokens(text, self._tokenizer_file)

    @cached_property
    def _tokenizer_file(self) -> Path:
        """The checkpoint has no vocabulary. It uses CLIP's, as X-CLIP does."""
        xclip = XClipSettings()
        return hub_file(xclip.weights, xclip.commit(), "tokenizer.json")

    def build(self, modality: str) -> nn.Module:
        path, remedy = self.settings.weights_path(), self.settings.remedy
        state = {
            k: v for k, v in read_checkpoint(path, remedy).items() if not is_of_another_tower(k, modality)
        }
        with torch.device("meta"):
            tower = TOWERS[modality](*tower_size(state, modality, path, remedy))
        load_exactly(tower, _under_our_names(state), path, remedy)
        return tower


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


def is_of_another_tower(key: str, modality: str) -> bool:
    """A key of no tower at all stays, so that it is refused."""
    match = PUBLISHED_KEY.fullmatch(key)
    return match is not None and match[2] != modality


def tower_size(state: dict[str, Tensor], modality: str, path: Path, remedy: str) -> tuple[int, int, int]:
    """Width, depth and output width."""
    projection = state.get(f"modality_heads.{modality}.{'proj.1' if modality == 'text' else '2'}.weight")
    if projection is None:
        raise InputError(f"{path} holds no ImageBind {modality} tower. {remedy}")
    depth = len({match[1] for key in state if (match := re.search(r"\.blocks\.(\d+)", key))})
    return projection.shape[1], depth, projection.shape[0]


def _under_our_names(published: dict[str, Tensor]) -> dict[str, Tensor]:
    state = {}
    for key, value in published.items():
        if (name := PUBLISHED_KEY.sub(r"\1.\3", key)) not in UNUSED_KEYS:
            for theirs, ours in OUR_NAMES.items():
                name = name.replace(theirs, ours)
            # A still image fills both frames of the 2 x 14 x 14 kernel, so their sum is a 2-D kernel.
            state[name] = value.sum(dim=2) if value.ndim == 5 else value
    return state
