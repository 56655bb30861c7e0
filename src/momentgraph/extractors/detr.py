"""Objects from DETR (Carion et al., 2020), or from another object detector in transformers."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from momentgraph.extractors.base import Extractor, Labeller, Pictures, Tower
from momentgraph.extractors.catalogue import DetrSettings
from momentgraph.extractors.common.checkpoints import load_pretrained, read_config
from momentgraph.extractors.common.fast import fold_norms, fuse_bottlenecks

UNUSED_CLASS = "N/A"  # COCO's ids have gaps


class BestScores(nn.Module):
    """Each class's highest confidence over the detections: (B, classes)."""

    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.detector, self.classes = detector, detector.config.num_labels

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        logits = self.detector(pixel_values=pixels).logits.float()
        # DETR adds a "no object" class under a softmax; its descendants score each class on its own.
        scores = logits.softmax(dim=-1) if logits.shape[-1] > self.classes else logits.sigmoid()
        return scores[..., : self.classes].amax(dim=1)


class Detr(Extractor[DetrSettings]):
    def tower(self, role: str) -> Tower:
        # Frames keep their shape, so each is a batch of its own.
        return Tower(Pictures(), self._picture, self._network)

    def labeller(self, role: str) -> Labeller:
        names = read_config(self.settings, "config.json")["id2label"]
        used = sorted(int(index) for index, name in names.items() if name != UNUSED_CLASS)
        return Labeller(tuple(names[str(index)] for index in used), lambda scores: scores[:, used])

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        side = self.settings.short_side
        size: Any = {"size": {"shortest_edge": side, "longest_edge": side * 1333 // 800}} if side else {}
        path = self.settings.weights_path()
        return AutoImageProcessor.from_pretrained(path, backend="pil", trust_remote_code=False, **size)

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.float32]:
        return np.asarray(self._processor(frames[0], return_tensors="np")["pixel_values"][0])

    def _network(self) -> nn.Module:
        detector = load_pretrained("AutoModelForObjectDetection", self.settings)
        return BestScores(fuse_bottlenecks(fold_norms(detector)))
