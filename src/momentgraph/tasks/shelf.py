"""Where a model keeps the features that it has read: on its device, in host memory, or nowhere.

A batch is made of the same numbers wherever they lay, so the room that there is changes no result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary, finalize

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from momentgraph.tasks.stored import Reader, StoredRows
from momentgraph.utils.devices import free_bytes, to_device

HOST = torch.device("cpu")
USUAL_HOST_BYTES = 2**28  # enough for the videos that several queries in a row ask about
TRAINING_SHARE = 0.25  # of the free memory; the rest is for weights, activations and other runs
MOST_HOST_BYTES = 2**29  # beyond this the system's file cache serves nearly as well, and all runs share it


@dataclass
class Room:
    free_bytes: int

    def hold(self, tensor: Tensor) -> Tensor:
        """The tensor takes up room for as long as it lives."""
        self.free_bytes -= tensor.nbytes
        finalize(tensor, self._release, tensor.nbytes)
        return tensor

    def _release(self, count: int) -> None:
        self.free_bytes += count


class Shelf:
    """The first videos to come stay as long as their examples: in shuffled epochs, evicting only loses."""

    def __init__(self, device_bytes: int = 0, host_bytes: int = USUAL_HOST_BYTES) -> None:
        self.on_device, self.on_host = Room(device_bytes), Room(host_bytes)
        self._kept: WeakKeyDictionary[Reader, Tensor] = WeakKeyDictionary()

    @classmethod
    def for_training(cls, device: torch.device) -> Self:
        host_bytes = min(int(TRAINING_SHARE * free_bytes(HOST)), MOST_HOST_BYTES)
        return cls(int(TRAINING_SHARE * free_bytes(device)) if device.type == "cuda" else 0, host_bytes)

    def stack(self, batch: Sequence[StoredRows], device: torch.device) -> Tensor:
        """A new tensor on the device, with zeros after the shorter videos' rows."""
        videos = [self._fetch(stored, device) for stored in batch]
        is_even = len({len(stored.rows) for stored in batch}) == 1
        return torch.stack(videos) if is_even else pad_sequence(videos, batch_first=True)

    def _fetch(self, stored: StoredRows, device: torch.device) -> Tensor:
        if (video := self._kept.get(stored.read)) is None:
            video = torch.tensor(stored.read())
            if video.nbytes <= self.on_device.free_bytes:
                video = self._kept[stored.read] = self.on_device.hold(to_device(video, device))
            elif video.nbytes <= self.on_host.free_bytes:
                self._kept[stored.read] = self.on_host.hold(video)
        return to_device(video if len(stored.rows) == video.shape[0] else video[stored.as_slice], device)
