"""Checks that a model keeps the promises which training and inference rely on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.models.base import Model, build_model
from momentgraph.models.events import EventModel
from momentgraph.models.settings import ModelSettings, TrainingSettings
from momentgraph.tasks.synthetic import synthetic_clips, synthetic_queries, synthetic_widths
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from momentgraph.training.loop import make_optimiser, run_epoch
from momentgraph.utils.intervals import HIT_IOU, iou

EXAMPLES, SEGMENTS, PADDED_SEGMENTS = 8, 10, 40
ROUNDS, ROUND_STEPS, LEARNING_RATE = 40, 10, 1e-3
LEAST_RIGHT = 0.85  # of the segments or the queries that it was trained on


def check_model(settings: ModelSettings) -> Iterator[tuple[str, str | None]]:
    """Run each check on synthetic examples, and yield its name with the fault that it found, if any."""
    checks = ModelChecks(settings)
    for name in ("overfitting", "batch", "padding", "truth", "saving"):
        try:
            yield name, getattr(checks, name)()
        except Exception as error:  # a plug-in may raise anything
            yield name, f"raised {type(error).__name__}: {error}"


class ModelChecks:
    """Each check returns its fault, or None. Overfitting comes first, so that no layer is still at zero."""

    def __init__(self, settings: ModelSettings) -> None:
        if isinstance(settings, TrainingSettings):
            rate = max(settings.learning_rate, LEARNING_RATE)
            changes = {"learning_rate": rate, "steps_per_epoch": ROUND_STEPS, "mixed_precision": False}
            settings = settings.model_copy(update=changes)
        self.settings, self.is_events = settings, settings.task == "events"
        self.training = self._examples([SEGMENTS] * EXAMPLES, seed=0)
        # In loud noise an answer is close to a tie, so that any influence shows.
        self.noisy = self._examples([SEGMENTS] * 2 * EXAMPLES, seed=1, noise=2.0)

    def _examples(self, lengths: list[int], **options: Any) -> Sequence[Any]:
        make = synthetic_clips if self.is_events else synthetic_queries
        return make(lengths, streams=self.settings.inputs, **options)

    @cached_property
    def model(self) -> Model:
        model = build_model(self.settings, synthetic_widths(self.settings.inputs))
        model.calibrate(model.loader(self.training))
        return model

    def overfitting(self) -> str | None:
        if not isinstance(self.settings, TrainingSettings):
            return None
        loader, optimiser = self.model.loader(self.training), make_optimiser(self.model)
        losses: dict[tuple[str, ...], float] = {}
        for _ in range(ROUNDS):
            terms = run_epoch(self.model, loader, optimiser)
            # A model that trains in phases is compared with the start of its present one.
            first = losses.setdefault(tuple(terms), last := sum(terms.values()))
            if (right := self._share_right()) >= LEAST_RIGHT and last < 0.98 * first:
                self.model.conclude(loader)
                return None
        return (
            f"after {ROUNDS * ROUND_STEPS} steps on {EXAMPLES} examples, {right:.0%} of its answers are "
            f"right, and its loss went from {first:.3g} to {last:.3g}"
        )

    def _share_right(self) -> float:
        pairs = zip(self.model.predict(self.training), self.training, strict=True)
        if self.is_events:
            return float(np.mean([((answer > 0) == clip.targets).all(axis=1) for answer, clip in pairs]))
        return float(
            np.mean([(iou(own[:1, :2], np.array(query.spans)) >= HIT_IOU).any() for own, query in pairs])
        )

    @torch.no_grad()
    def _answers(self, examples: Sequence[Any], model: Model | None = None) -> list[NDArray]:
        """Answer examples. An event model always surveys the same footage, on which answers may depend."""
        model = model or self.model
        if isinstance(model, EventModel):
            model.survey(model.loader(()).over(self.noisy, with_truth=False))
        return Model.predict(model, examples)

    def batch(self) -> str | None:
        return self._fault(self._answers(self.noisy), "with other examples of the same length in the batch")

    def padding(self) -> str | None:
        (longer,) = self._examples([PADDED_SEGMENTS], seed=2)
        answers = [self._answers([example, longer])[0] for example in self.noisy]
        return self._fault(
            answers, "beside a longer video; look for a sum, mean or convolution without the mask"
        )

    @torch.no_grad()
    def truth(self) -> str | None:
        others = self.noisy[1:], self.noisy[:1]
        field = "targets" if self.is_events else "spans"
        examples = zip(self.noisy, (other for part in others for other in part), strict=True)
        loader = self.model.loader([])
        self._answers([])
        batches = [
            loader.collate([replace(own, **{field: getattr(other, field)})]) for own, other in examples
        ]
        answers = [self.model.unpad(self.model.eval().answer(batch), batch)[0] for batch in batches]
        return self._fault(answers, "when the batch holds a truth; `answer` must not read it")

    def saving(self) -> str | None:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            save_model(
                folder, self.model, 0, Provenance({}, {}), InferenceSettings(SEGMENTS, SEGMENTS, {}, {})
            )
            loaded = ModelFolder(folder, [self.settings.name]).load()
        answers = [self._answers([example], loaded)[0] for example in self.noisy]
        return self._fault(answers, "after saving and loading; keep what is fitted in parameters or buffers")

    def _fault(self, answers: Sequence[NDArray], circumstance: str) -> str | None:
        """Compare with each example's answer alone. Spans below the best are near ties, and may swap."""
        for example, answer in zip(self.noisy, answers, strict=True):
            own, other = (a if self.is_events else a[:1] for a in (self._answers([example])[0], answer))
            if not len(own):
                return "gives no finite span"
            if own.shape != other.shape or not np.allclose(own, other, rtol=1e-3, atol=1e-3):
                return f"an answer changes {circumstance}"
        return None
