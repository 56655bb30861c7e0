"""What the training loop and the stages ask of a model."""

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from momentgraph.models.settings import ModelSettings, TrainingSettings
from momentgraph.tasks.shelf import Shelf
from momentgraph.tasks.stored import Rows, StoredRows
from momentgraph.utils.devices import to_device

Example = TypeVar("Example")
PREDICTION_BATCH = 32
UNTRACKED_GAIN = 2  # how many examples fit without gradients, for each that fits with them


class Model(nn.Module, Generic[Example]):
    """A model batches its own examples, since each reads other parts of them."""

    anchor: Tensor

    def __init__(self, settings: ModelSettings, widths: Mapping[str, int]) -> None:
        super().__init__()
        self.widths, self.shelf = dict(widths), Shelf()
        # So that lowering `batch_size` is the remedy wherever memory runs out.
        size = settings.batch_size if isinstance(settings, TrainingSettings) else PREDICTION_BATCH
        self.most_untracked = UNTRACKED_GAIN * size
        # Tells the device even of a model without parameters.
        self.register_buffer("anchor", torch.empty(0), persistent=False)

    def calibrate(self, training: Sequence[Example]) -> None:
        """Fit whatever needs no gradients."""

    def conclude(self, validation: Sequence[Example]) -> None:
        """Once the weights are chosen, fit whatever needs examples that they were not trained on."""

    def after_step(self) -> None:
        """Called after each step of the optimiser."""

    def gauges(self, examples: Sequence[Example]) -> dict[str, float]:
        """What else the curves should show after each epoch."""
        return {}

    def learnt_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def losses(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """The weighted terms whose sum is minimised."""
        raise NotImplementedError

    def answer(self, examples: Sequence[Example]) -> list[NDArray]:
        """Class ids for each segment, or ranked spans. It must not read the examples' targets."""
        raise NotImplementedError

    @torch.no_grad()
    def predict(self, examples: Sequence[Example]) -> list[NDArray]:
        self.eval()
        return [answer for batch in self.batches(examples) for answer in self.answer(batch)]

    def batches(self, examples: Sequence[Example]) -> list[Sequence[Example]]:
        size = self.prediction_batch(examples)
        return [examples[start : start + size] for start in range(0, len(examples), size)]

    def prediction_batch(self, examples: Sequence[Example]) -> int:
        return min(PREDICTION_BATCH, self.most_untracked)

    def tensor(self, array: NDArray) -> Tensor:
        return to_device(torch.from_numpy(array), self.anchor.device)

    def stack(self, arrays: Sequence[NDArray | Rows]) -> Tensor:
        """One tensor on the model's device, with zeros padding every axis to the longest."""
        stored = [array for array in arrays if isinstance(array, StoredRows)]
        if len(stored) == len(arrays):
            return self.shelf.stack(stored, self.anchor.device)
        return self.tensor(padded([np.asarray(array) for array in arrays]))


def padded(arrays: Sequence[NDArray]) -> NDArray:
    shape = np.max([array.shape for array in arrays], axis=0).astype(int)
    whole = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(whole, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return whole


def build_model(settings: ModelSettings, widths: Mapping[str, int], seed: int = 0) -> Model[Any]:
    torch.manual_seed(seed)
    model: Model[Any] = resolve_name(settings.implementation)(settings, widths)
    return model
