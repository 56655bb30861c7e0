"""Sound in an image-text model's space, through a small map fitted on unlabelled clips.

It is ImageBind's idea in miniature: a second of sound should land where that second's picture does.
It knows only the sounds of its pool.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Sound, Tower
from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.common.checkpoints import load_exactly
from momentgraph.extractors.common.filterbank import MEL_BINS, RATE, log_mel
from momentgraph.utils.errors import InputError
from momentgraph.utils.tensors import FittingWeights

HIDDEN_WIDTH = 256
STEPS, BATCH_SIZE, LEARNING_RATE = 600, 128, 1e-3


def describe(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each mel band's level, spread and speed of change over a window: (3 * 128,)."""
    energies = log_mel(samples)
    change = np.abs(np.diff(energies, axis=1))
    return np.concatenate([energies.mean(axis=1), energies.std(axis=1), change.mean(axis=1)])


class SoundMap(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            # A large epsilon keeps quiet bands quiet; amplified, their noise lets the map memorise its pool.
            nn.BatchNorm1d(3 * MEL_BINS, eps=4.0, affine=False),
            nn.Dropout(0.3),
            nn.Linear(3 * MEL_BINS, HIDDEN_WIDTH),
            nn.GELU(),
            nn.Dropout(0.2),
        )
        self.output = nn.Linear(HIDDEN_WIDTH, width)

    def forward(self, descriptions: Tensor) -> Tensor:
        return functional.normalize(self.output(self.layers(descriptions)), dim=-1)


def fit_map(descriptions: NDArray[np.float32], pictures: NDArray[np.float32]) -> SoundMap:
    """Fit (N, 384) sound descriptions to the (N, width) unit vectors of the same seconds' pictures."""
    torch.manual_seed(0)
    inputs, targets = torch.from_numpy(descriptions), torch.from_numpy(pictures)
    sound_map = SoundMap(targets.shape[1])
    with torch.no_grad():  # start at the mean picture, which is most of every target
        sound_map.output.weight.zero_()
        sound_map.output.bias.copy_(3 * targets.mean(dim=0))
    optimiser = torch.optim.AdamW(sound_map.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(inputs), (BATCH_SIZE,))
        # Distance rather than its square, so that seconds whose sound and picture disagree pull little.
        loss = (sound_map(inputs[rows]) - targets[rows]).norm(dim=-1).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return sound_map.eval()


class BoundAudio(Extractor[BoundAudioSettings]):
    def tower(self, role: str) -> Tower:
        return Tower(Sound(RATE), describe, self._network, cpu_batch=64, gpu_batch=64)

    def _network(self) -> nn.Module:
        path = self.settings.weights_path()
        try:
            state = load_file(path)
            with FittingWeights(path.stat().st_size, path):
                sound_map = SoundMap(len(state["output.bias"]))
        except (SafetensorError, KeyError, TypeError):
            raise InputError(f"{path} is no map of bound-audio. {self.settings.remedy}") from None
        load_exactly(sound_map, state, path, self.settings.remedy)
        return sound_map
