"""The protocol between a model and the training loop. `events` and `grounding` complete it for each task."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from momentgraph.models.settings import ModelSettings, TrainingSettings
from momentgraph.tasks.base import Example
from momentgraph.tasks.loading import BatchT, Loader
from momentgraph.utils.plugins import load_class

PREDICTION_BATCH = 32
NO_GRAD_GAIN = 2  # how many examples fit without gradients, for each that fits with them


class Model(nn.Module, Generic[Example, BatchT]):
    """A model defines `answer`, and `losses` if it learns by gradient descent. The other hooks are optional.

    `widths` has each stream's width, that of "words", and for a detector the size of its vocabulary.
    """

    Settings: ClassVar[type[ModelSettings]]
    anchor: Tensor

    def __init__(self, settings: Any, widths: Mapping[str, int]) -> None:
        super().__init__()
        self.settings, self.widths = settings, dict(widths)
        # Tells the device even of a model without parameters.
        self.register_buffer("anchor", torch.empty(0), persistent=False)

    def losses(self, batch: BatchT) -> dict[str, Tensor]:
        """The weighted terms whose sum is minimised."""
        raise NotImplementedError

    def answer(self, batch: BatchT) -> Tensor:
        raise NotImplementedError

    def calibrate(self, training: Any) -> None:
        """Before training, fit whatever needs no gradients, from a loader of the training batches."""

    def conclude(self, validation: Any) -> None:
        """Once the weights are chosen, fit whatever needs batches that they were not trained on."""

    def after_step(self) -> None:
        """Called after each step of the optimiser."""

    def diagnostics(self, batch: BatchT) -> dict[str, float]:
        """Further values for the training curves, measured after each epoch."""
        return {}

    def learnt_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    @property
    def no_grad_batch(self) -> int:
        """How many examples fit without gradients, so that `batch_size` governs memory everywhere."""
        is_trained = isinstance(self.settings, TrainingSettings)
        return NO_GRAD_GAIN * self.settings.batch_size if is_trained else PREDICTION_BATCH

    def loader(self, examples: Sequence[Example]) -> Loader[Example, BatchT]:
        """Batches of what this model reads, on its device."""
        raise NotImplementedError

    def training_loader(self, examples: Sequence[Example]) -> Loader[Example, BatchT]:
        """The loader that training starts from, for a model that fits how it reads to the examples."""
        return self.loader(examples)

    def unpad(self, answers: Tensor, batch: BatchT) -> list[NDArray]:
        """One array for each example, from what `answer` gave."""
        raise NotImplementedError

    @torch.no_grad()
    def predict(
        self, examples: Sequence[Example], loader: Loader[Example, BatchT] | None = None
    ) -> list[NDArray]:
        """Answer examples without seeing their truth. A `loader` lends its cache of features."""
        batches = (loader or self.loader(())).over(examples, with_truth=False)
        return [own for batch in batches for own in self.unpad(self.eval().answer(batch), batch)]


def build_model(settings: ModelSettings, widths: Mapping[str, int], seed: int = 0) -> Model[Any, Any]:
    torch.manual_seed(seed)
    model: Model[Any, Any] = load_class(settings.implementation)(settings, widths)
    return model
