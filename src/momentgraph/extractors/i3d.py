"""Clip features and Kinetics-400 actions from the published `rgb_imagenet.pt`."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn

from momentgraph.extractors.base import Extractor, Labeller, Pictures, Tower
from momentgraph.extractors.catalogue import I3dSettings
from momentgraph.extractors.checkpoint import load_exactly, read_checkpoint
from momentgraph.extractors.fast import fold_norms
from momentgraph.extractors.i3d_network import CLASSES, WIDTH, InceptionI3d
from momentgraph.extractors.pixels import centre_square
from momentgraph.extractors.vocabularies import kinetics_actions

SHORT_SIDE, SIDE = 256, 224


class I3d(Extractor[I3dSettings]):
    def tower(self, role: str) -> Tower:
        return Tower(
            Pictures(self.settings.frames, SHORT_SIDE), clip, self._network, cpu_batch=1, gpu_batch=8
        )

    def labeller(self, role: str) -> Labeller:
        """The classifier is linear, so the averaged features give the averaged logits."""
        weight, bias = self._load()[1].state_dict().values()

        def score(rows: NDArray[np.float32]) -> NDArray[np.float32]:
            return (torch.from_numpy(rows) @ weight.flatten(1).T + bias).softmax(dim=1).numpy()

        return Labeller(kinetics_actions(), score)

    def _network(self) -> nn.Module:
        return fold_norms(self._load()[0].eval())

    def _load(self) -> tuple[InceptionI3d, nn.Conv3d]:
        path, remedy = self.settings.weights_path(), self.settings.remedy
        network, classifier = InceptionI3d(), nn.Conv3d(WIDTH, CLASSES, 1)
        published = nn.ModuleDict(
            dict(network.named_children(), logits=nn.ModuleDict({"conv3d": classifier}))
        )
        load_exactly(published, read_checkpoint(path, remedy), path, remedy)
        return network, classifier


def clip(frames: list[Image.Image]) -> NDArray[np.uint8]:
    """As on Kinetics: the short side to 256, then the central 224."""
    return np.stack([centre_square(frame, SHORT_SIDE, SIDE, Image.Resampling.BILINEAR) for frame in frames])
