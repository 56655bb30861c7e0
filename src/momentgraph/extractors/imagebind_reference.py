"""ImageBind through its makers' package, in float32, to check the fast path against.

The package's own loaders no longer import beside a current PyTorch. OV-AVEBench does not use them either,
so only its models are run, on the rows that `imagebind` prepares.
"""

import sys
from types import ModuleType
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.common.checkpoints import load_exactly, read_checkpoint
from momentgraph.extractors.common.pixels import Standardise
from momentgraph.extractors.common.tokens import CONTEXT
from momentgraph.extractors.imagebind import (
    PIXEL_DEVIATION,
    PIXEL_MEAN,
    TOWERS,
    ImageBind,
    is_of_another_tower,
    tower_size,
)
from momentgraph.utils.errors import InputError


def import_models() -> Any:
    sys.modules.setdefault("imagebind.data", ModuleType("imagebind.data"))
    try:
        from imagebind.models import imagebind_model
    except ImportError as error:
        raise InputError(
            f"imagebind-reference lacks {error.name}; run `momentgraph setup imagebind`"
        ) from None
    return imagebind_model


class OneModality(nn.Module):
    def __init__(self, model: nn.Module, modality: str) -> None:
        super().__init__()
        self.model, self.modality = model, modality
        self.standardise = Standardise(PIXEL_MEAN, PIXEL_DEVIATION)

    def forward(self, batch: Tensor) -> Tensor:
        match self.modality:
            case "vision":
                batch = self.standardise(batch)
            case "audio":
                batch = batch[:, None]
            case "text":
                batch = functional.pad(batch, (0, CONTEXT - batch.shape[1]))
        return functional.normalize(self.model({self.modality: batch})[self.modality], dim=-1)


class ImageBindReference(ImageBind):
    libraries = ("imagebind", "imagebind-unofficial")

    def build(self, modality: str) -> nn.Module:
        path, remedy = self.settings.weights_path(), self.settings.remedy
        state = {
            k: v for k, v in read_checkpoint(path, remedy).items() if not is_of_another_tower(k, modality)
        }
        width, depth, output_width = tower_size(state, modality, path, remedy)
        sizes = {f"{other}_num_blocks": 0 for other in (*TOWERS, "depth", "thermal", "imu")}
        sizes |= {f"{modality}_embed_dim": width, f"{modality}_num_blocks": depth}
        model = import_models().ImageBindModel(out_embed_dim=output_width, text_num_heads=16, **sizes)
        for part in model.children():
            for other in set(part) - {modality}:
                del part[other]
        load_exactly(model, state, path, remedy)
        return OneModality(model, modality)
