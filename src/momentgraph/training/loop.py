"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from momentgraph.models.base import Model, build_model
from momentgraph.models.settings import ModelSettings, TrainingSettings
from momentgraph.splits.records import VALIDATION
from momentgraph.tasks.base import Task
from momentgraph.tasks.loading import FeatureCache, Loader
from momentgraph.training.checkpoint import Checkpoint, TrainingState
from momentgraph.utils.devices import fast_dtype, pick_device
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import track

Log = Callable[[dict[str, float]], None]
DIAGNOSED_EXAMPLES = 64


def train(
    settings: ModelSettings,
    task: Task,
    seed: int,
    log: Log = lambda record: None,
    checkpoint: Path | None = None,
) -> Model:
    """Build a model and fit it to a task's training and validation splits."""
    model = build_model(settings, task.widths, seed).to(pick_device())
    loader = model.training_loader(task.training_examples())
    if isinstance(settings, TrainingSettings):
        loader.cache = FeatureCache.for_training(loader.device)

    def validate() -> float:
        return task.validate(partial(model.predict, loader=loader))

    model.calibrate(loader)
    if isinstance(settings, TrainingSettings):
        fit(model, loader, validate, seed, log, checkpoint)
    else:
        log({"validation": validate()})
    model.conclude(loader.over(list(task.examples(VALIDATION).values())))
    return model


def fit(
    model: Model,
    loader: Loader,
    validate: Callable[[], float],
    seed: int,
    log: Log = lambda record: None,
    checkpoint: Path | None = None,
) -> None:
    """Train, and leave the model at the first epoch with the highest validation score.

    A run that finds a `checkpoint` goes on from there, and ends as an undisturbed one would.
    """
    settings, optimiser = model.settings, make_optimiser(model)
    saved = Checkpoint(checkpoint, model, optimiser)
    state = saved.restore() or TrainingState(records=[], best_weights={})
    records, examples = state["records"], loader.examples
    diagnosed = examples[:: max(len(examples) // min(DIAGNOSED_EXAMPLES, model.no_grad_batch), 1)]
    for record in records:
        log(record)
    for epoch in track(range(len(records), settings.epochs), f"training {settings.name}"):
        # Seeding each epoch afresh makes it independent of whatever ran before it.
        torch.manual_seed(seed * 1_000_003 + epoch)
        if settings.schedule == "cosine":
            share = (1 + math.cos(math.pi * epoch / settings.epochs)) / 2
            optimiser.param_groups[0]["lr"] = share * settings.learning_rate
        record = run_epoch(model, loader, optimiser)
        if not math.isfinite(sum(record.values())):
            raise InputError(f"{settings.name} diverged in epoch {epoch + 1}; lower its learning_rate")
        with torch.no_grad(), _precision(model):
            record |= model.eval().diagnostics(loader.collate(diagnosed))
            record["validation"] = validate()
        is_best = all(record["validation"] > earlier["validation"] for earlier in records)
        records.append(record)
        if len(records) < settings.epochs:
            if is_best:
                state["best_weights"].clear()  # first, so that memory never holds two copies
                state["best_weights"] = {key: value.clone() for key, value in model.state_dict().items()}
            saved.save_if_due(state)
        elif not is_best:
            model.load_state_dict(state["best_weights"])
        log(record)
    optimiser.zero_grad()


def make_optimiser(model: Model) -> torch.optim.Optimizer:
    rate, decay = model.settings.learning_rate, model.settings.weight_decay
    return torch.optim.AdamW(model.learnt_parameters(), rate, weight_decay=decay, fused=True)


def run_epoch(model: Model, loader: Loader, optimiser: torch.optim.Optimizer) -> dict[str, float]:
    """Train for one epoch, and return each loss term's mean over the batches."""
    settings, parameters = model.train().settings, model.learnt_parameters()
    history: defaultdict[str, list[Tensor]] = defaultdict(list)
    for batch in loader.shuffled(settings.batch_size, settings.steps_per_epoch):
        with _precision(model):
            losses = model.losses(batch)
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(parameters, settings.gradient_clip)
        optimiser.step()
        model.after_step()
        for name, loss in losses.items():
            history[f"loss_{name}"].append(loss.detach())  # read once an epoch, so a GPU never waits
    return {name: float(torch.stack(values).mean()) for name, values in history.items()}


def _precision(model: Model) -> torch.autocast:
    """Autocast to bfloat16, whose range needs no loss scaling. Weights and their updates stay in float32."""
    device = model.anchor.device
    is_mixed = model.settings.mixed_precision and fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=is_mixed)
