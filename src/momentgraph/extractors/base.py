"""The protocol between an extractor and the runner.

An extractor says what to decode, how to prepare one row, and which network to run. The runner does the
rest: time, batching, devices, precision and caching.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import nn

from momentgraph.extractors.settings import ModelSource
from momentgraph.utils.errors import InputError
from momentgraph.utils.plugins import load_class

LIBRARIES = ("av", "ftfy", "numpy", "pillow", "timm", "tokenizers", "torch", "transformers")

SettingsT = TypeVar("SettingsT", bound=ModelSource)


@dataclass(frozen=True)
class Pictures:
    """A row is a list of `count` PIL images, evenly spaced over it. A single one is its middle frame."""

    count: int = 1
    # Set it where `prepare` starts by scaling the short side to this, bilinearly. Frames are then scaled
    # as they are decoded, so a row of many never holds them at full size.
    short_side: int | None = None


@dataclass(frozen=True)
class Sound:
    """A row is its mono float32 samples, padded with silence to the full step."""

    rate: int
    first_channel: bool = False


@dataclass(frozen=True)
class Text:
    """A row is a string, prepared into token ids. The network must ignore zeros after the end token."""


class TextTooLongError(InputError):
    """Raised by `prepare` for a text that the network cannot read whole, which is then encoded in pieces."""


@dataclass(frozen=True)
class Tower:
    """One network, and the way to its input."""

    reads: Pictures | Sound | Text
    prepare: Callable[[Any], NDArray]  # one row to an array; runs in the decoding threads
    build: Callable[[], nn.Module]  # in float32; maps a batch of prepared rows to (batch, width)
    # Rows (tokens, for text) in a batch. Prepared rows may differ in shape only where this is 1.
    cpu_batch: int = 1
    gpu_batch: int = 1


@dataclass(frozen=True)
class Labeller:
    """Turns a tower's (T, width) output into (T, labels) scores."""

    vocabulary: tuple[str, ...]
    score: Callable[[NDArray[np.float32]], NDArray[np.float32]]


class Extractor(Generic[SettingsT]):
    """A pretrained model. Making one, or one of its towers, loads no weights."""

    libraries: tuple[str, ...] = ()  # further packages whose version decides the output

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    def tower(self, role: str) -> Tower:
        """The tower behind "visual", "audio", "actions", "objects" or "text"."""
        raise NotImplementedError

    def labeller(self, role: str) -> Labeller | None:
        """The model's own classifier. Without one, labels are ranked by similarity to their text."""
        return None

    def versions(self) -> dict[str, str | None]:
        """The versions of the libraries that decide the output, for the cache key."""
        return {name: _version(name) for name in (*LIBRARIES, *self.libraries)}


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def load_extractor(settings: ModelSource) -> Extractor:
    extractor: Extractor = load_class(settings.implementation)(settings)
    return extractor
