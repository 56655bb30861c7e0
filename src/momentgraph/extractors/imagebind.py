"""ImageBind-Huge (Girdhar et al., 2023) from its official checkpoint, with OV-AVEBench's preprocessing.

All three towers give unit vectors. The released model then scales audio by 20 and text by about 100;
a model that wants those lengths applies them itself. Shapes: B batch, N tokens, D width.
"""

import re
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Pictures, Sound, Text, Tower
from momentgraph.extractors.catalogue import ImageBindSettings, XClipSettings
from momentgraph.extractors.common.checkpoints import load_exactly, read_checkpoint
from momentgraph.extractors.common.fast import Patches
from momentgraph.extractors.common.filterbank import RATE, log_mel
from momentgraph.extractors.common.pixels import Standardise, centre_square
from momentgraph.extractors.common.tokens import CONTEXT, clip_tokens
from momentgraph.extractors.common.transformer import EPSILON, Block
from momentgraph.extractors.common.weights import hub_file
from momentgraph.utils.errors import InputError

PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
PIXEL_DEVIATION = (0.26862954, 0.26130258, 0.27577711)


class Trunk(nn.Module):
    """What the towers share: positions, blocks, and the projection of one token to a unit vector."""

    def __init__(self, tokens: int, width: int, blocks: list[Block], output_width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.empty(1, tokens, width))
        self.blocks = nn.ModuleList(blocks)
        self.final_norm = nn.LayerNorm(width, EPSILON)
        self.projection = nn.Linear(width, output_width, bias=False)

    def with_class_token(self, class_token: Tensor, patches: Tensor) -> Tensor:
        return torch.cat([class_token.expand(len(patches), 1, -1), patches], dim=1) + self.positions

    def summarise(self, x: Tensor) -> Tensor:
        """Only the class token is read, so the last block skips the others."""
        for block in self.blocks:
            x = block(x, first_only=block is self.blocks[-1])
        return self.project(x[:, 0])

    def project(self, token: Tensor) -> Tensor:
        return functional.normalize(self.projection(self.final_norm(token)).float(), dim=-1)


class VisionTower(Trunk):
    def __init__(self, width: int, depth: int, output_width: int) -> None:
        super().__init__(257, width, [Block(width, heads=16) for _ in range(depth)], output_width)
        self.standardise = Standardise(PIXEL_MEAN, PIXEL_DEVIATION)
        self.patches = Patches(3, width, kernel_size=14, stride=14, bias=False)
        self.class_token = nn.Parameter(torch.empty(1, 1, width))
        self.first_norm = nn.LayerNorm(width, EPSILON)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patches(self.standardise(pixels))  # (B, 224, 224, 3) -> (B, 256, D)
        return self.summarise(self.first_norm(self.with_class_token(self.class_token, patches)))


class AudioTower(Trunk):
    def __init__(self, width: int, depth: int, output_width: int) -> None:
        blocks = [Block(width, heads=12, extra_key=True) for _ in range(depth)]
        super().__init__(229, width, blocks, output_width)
        self.patches = Patches(1, width, kernel_size=16, stride=10, bias=False)
        self.patch_norm = nn.LayerNorm(width)
        self.class_token = nn.Parameter(torch.empty(1, 1, width))

    def forward(self, spectrograms: Tensor) -> Tensor:
        patches = self.patches(spectrograms[:, None])  # (B, 128, 204) -> (B, 228, D)
        return self.summarise(self.with_class_token(self.class_token, self.patch_norm(patches)))


class TextTower(Trunk):
    def __init__(self, width: int, depth: int, output_width: int) -> None:
        blocks = [Block(width, heads=16, causal=True) for _ in range(depth)]
        super().__init__(CONTEXT, width, blocks, output_width)
        self.embedding = nn.Parameter(torch.empty(49408, width))

    def forward(self, tokens: Tensor) -> Tensor:
        """Attention is causal, so what follows the end marker (the highest id) cannot reach it."""
        tokens = tokens[:, :CONTEXT]
        x = self.embedding[tokens] + self.positions[:, : tokens.shape[1]]  # (B, N) -> (B, N, D)
        for block in self.blocks:
            x = block(x)
        return self.project(x[torch.arange(len(x)), tokens.argmax(dim=1)])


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
