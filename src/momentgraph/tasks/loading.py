"""Batches of padded tensors through PyTorch's DataLoader, and the cache of the features in them."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice
from typing import Any, Generic, Self, TypeVar
from weakref import WeakKeyDictionary, finalize

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from momentgraph.tasks.base import Example, LazyRows, Rows
from momentgraph.utils.devices import free_bytes, to_device

USUAL_HOST_BYTES = 2**28  # enough for the videos that several queries in a row ask about
SORTED_BATCHES = 16  # are drawn together and regrouped by length, which leaves little padding
TRAINING_SHARE = 0.25  # of the free memory; the rest is for weights, activations and other runs
MOST_HOST_BYTES = 2**29  # beyond this the system's file cache serves nearly as well, and all runs share it


@dataclass(frozen=True, kw_only=True)
class Batch:
    """B videos of up to T segments. Every tensor is on the model's device, and padded with zeros."""

    mask: Tensor  # (B, T), false on padding
    original: Any = field(default=None, repr=False)

    @property
    def host(self) -> Self:
        """The masks, times and truth on the CPU, with times in float64, to be read without waiting."""
        return self.original or self

    def to(self, device: torch.device) -> Self:
        moved: dict[str, Any] = {own.name: _moved(getattr(self, own.name), device) for own in fields(self)}
        moved["original"] = self.host
        return replace(self, **moved)


BatchT = TypeVar("BatchT", bound=Batch)


def _moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return to_device(value.float() if value.dtype == torch.float64 else value, device)
    if isinstance(value, dict):
        return {key: _moved(part, device) for key, part in value.items()}
    return value._make(_moved(part, device) for part in value) if hasattr(value, "_make") else value


def padded(arrays: Sequence[NDArray]) -> Tensor:
    """Stack arrays, with zeros padding every axis to the longest."""
    shape = np.max([array.shape for array in arrays], axis=0).astype(int)
    whole = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(whole, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(whole)


def length_mask(lengths: Sequence[int]) -> Tensor:
    """(B, longest), true within each length."""
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


class FeatureCache:
    """Keeps features that have been read on the device, else on the host, while there is room.

    The first videos to come stay as long as their examples: in shuffled epochs, evicting only loses.
    A batch holds the same numbers wherever they lay.
    """

    def __init__(self, device_bytes: int = 0, host_bytes: int = USUAL_HOST_BYTES) -> None:
        self.room = {"device": device_bytes, "host": host_bytes}
        self.kept: WeakKeyDictionary[object, Tensor] = WeakKeyDictionary()

    @classmethod
    def for_training(cls, device: torch.device) -> Self:
        host_bytes = min(int(TRAINING_SHARE * free_bytes(torch.device("cpu"))), MOST_HOST_BYTES)
        return cls(int(TRAINING_SHARE * free_bytes(device)) if device.type == "cuda" else 0, host_bytes)

    def stack(self, videos: Sequence[Rows], device: torch.device) -> Tensor:
        """One padded tensor on the device."""
        return pad_sequence(
            [to_device(self._fetch(rows, device), device) for rows in videos], batch_first=True
        )

    def _fetch(self, rows: Rows, device: torch.device) -> Tensor:
        if not isinstance(rows, LazyRows):
            return torch.from_numpy(rows)
        if (video := self.kept.get(rows.read)) is None:
            video = torch.tensor(rows.read())
            if place := next((place for place, room in self.room.items() if video.nbytes <= room), None):
                video = self.kept[rows.read] = to_device(video, device) if place == "device" else video
                _add(self.room, place, -video.nbytes)
                finalize(video, _add, self.room, place, video.nbytes)
        return video if len(rows) == len(video) else video[rows.rows.start : rows.rows.stop]


def _add(room: dict[str, int], place: str, count: int) -> None:
    room[place] += count


@dataclass
class Loader(Generic[Example, BatchT]):
    """Gives examples in batches, in order. Each task defines how they are collated."""

    examples: Sequence[Example]
    inputs: Sequence[str]  # what the model reads
    device: torch.device
    batch_size: int
    cache: FeatureCache = field(default_factory=FeatureCache)
    with_truth: bool = True
    length_of: Callable[[Example], float] | None = None  # to train on batches of similar lengths

    def collate(self, examples: Sequence[Example]) -> BatchT:
        raise NotImplementedError

    def __iter__(self) -> Iterator[BatchT]:
        return self._load(batch_size=self.batch_size)

    def shuffled(self, batch_size: int, steps: int | None) -> Iterator[BatchT]:
        """One pass in a random order, or as many passes as give `steps` batches."""
        passes = (self._random_batches(batch_size) for _ in range(steps or 1))
        return self._load(
            batch_sampler=(rows.tolist() for rows in islice(chain.from_iterable(passes), steps))
        )

    def _random_batches(self, size: int) -> Sequence[Tensor]:
        order = torch.randperm(len(self.examples))
        if self.length_of is None:
            return order.split(size)
        lengths = torch.tensor(list(map(self.length_of, self.examples)))
        pools = [pool[lengths[pool].argsort(stable=True)] for pool in order.split(SORTED_BATCHES * size)]
        batches = torch.cat(pools).split(size)
        return [batches[number] for number in torch.randperm(len(batches)).tolist()]

    def over(self, examples: Sequence[Example], *, with_truth: bool = True) -> Self:
        """A loader of other examples, which shares this one's caches."""
        other = copy(self)
        other.examples, other.with_truth = examples, with_truth
        return other

    def reading(self, *inputs: str) -> Self:
        """A loader of the same examples with only these inputs, which reads no other features."""
        return replace(self, inputs=inputs)

    def sample(self, most: int) -> Self:
        """A loader of at most so many of the examples, evenly spread."""
        return self.over(self.examples[:: -(-len(self.examples) // most)])

    def _load(self, **batching: Any) -> Iterator[BatchT]:
        examples: Any = self.examples
        # With its own generator, starting a pass draws nothing from the seed of dropout and shuffling.
        return iter(DataLoader(examples, collate_fn=self.collate, generator=torch.Generator(), **batching))
