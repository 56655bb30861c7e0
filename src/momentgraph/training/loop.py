"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import torch
from torch import Tensor

from momentgraph.models.base import Example, Model, build_model
from momentgraph.models.settings import ModelSettings, TrainingSettings
from momentgraph.splits.records import VALIDATION
from momentgraph.tasks.base import Task
from momentgraph.tasks.shelf import Shelf
from momentgraph.training.checkpoint import Checkpoint, Progress
from momentgraph.utils.devices import fast_dtype, pick_device
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import track

Log = Callable[[dict[str, float]], None]
GAUGED_EXAMPLES = 64


def train(
    settings: ModelSettings,
    task: Task[Example],
    seed: int,
    log: Log = lambda record: None,
    checkpoint: Path | None = None,
) -> Model[Example]:
    """Build a model and fit it to a task's training and validation splits."""
    examples = task.training_examples()
    model = build_model(settings, task.widths, seed).to(pick_device())
    if isinstance(settings, TrainingSettings):
        model.shelf = Shelf.for_training(model.anchor.device)
    model.calibrate(examples)
    if isinstance(settings, TrainingSettings):
        fit(model, settings, examples, task.validate, seed, log, checkpoint)
    else:
        log({"validation": task.validate(model)})
    torch.manual_seed(seed)  # a resumed run may have had no epoch left to seed it
    model.conclude(list(task.examples(VALIDATION).values()))
    return model


def fit(
    model: Model[Example],
    settings: TrainingSettings,
    examples: Sequence[Example],
    validate: Callable[[Model[Example]], float],
    seed: int,
    log: Log = lambda record: None,
    checkpoint: Path | None = None,
) -> None:
    """Train, and leave the model at the first epoch with the highest validation score.

    A run that finds a `checkpoint` goes on from there, and ends as an undisturbed one would.
    """
    optimiser = torch.optim.AdamW(
        model.learnt_parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    saved = Checkpoint(checkpoint, model, optimiser)
    progress = saved.restore() or Progress(records=[], best_state={})
    records = progress["records"]
    gauged = examples[:: max(len(examples) // min(GAUGED_EXAMPLES, model.most_untracked), 1)]
    for record in records:
        log(record)
    for epoch in track(range(len(records), settings.epochs), f"training {settings.name}"):
        # Seeding each epoch afresh makes it independent of whatever ran before it.
        torch.manual_seed(seed * 1_000_003 + epoch)
        if settings.schedule == "cosine":
            share = (1 + math.cos(math.pi * epoch / settings.epochs)) / 2
            optimiser.param_groups[0]["lr"] = share * settings.learning_rate
        record = _run_epoch(model, settings, examples, optimiser)
        if not math.isfinite(sum(record.values())):
            raise InputError(f"{settings.name} diverged in epoch {epoch + 1}; lower its learning_rate")
        with torch.no_grad(), _precision(model, settings):
            record |= model.eval().gauges(gauged)
            record["validation"] = validate(model)
        if all(record["validation"] > earlier["validation"] for earlier in records):
            progress["best_state"] = {key: value.clone() for key, value in model.state_dict().items()}
        records.append(record)
        saved.offer(progress)
        log(record)
    model.load_state_dict(progress["best_state"])


def _run_epoch(
    model: Model[Example],
    settings: TrainingSettings,
    examples: Sequence[Example],
    optimiser: torch.optim.Optimizer,
) -> dict[str, float]:
    """Returns each loss term's mean over the batches."""
    model.train()
    parameters = model.learnt_parameters()
    history: defaultdict[str, list[Tensor]] = defaultdict(list)
    for batch in _batches(len(examples), settings):
        with _precision(model, settings):
            losses = model.losses([examples[index] for index in batch.tolist()])
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(parameters, settings.gradient_clip)
        optimiser.step()
        model.after_step()
        for name, loss in losses.items():
            history[f"loss_{name}"].append(loss.detach())  # read once an epoch, so a GPU never waits
    return {name: float(torch.stack(values).mean()) for name, values in history.items()}


def _batches(count: int, settings: TrainingSettings) -> Iterator[Tensor]:
    passes = (torch.randperm(count).split(settings.batch_size) for _ in range(settings.steps_per_epoch or 1))
    return islice(chain.from_iterable(passes), settings.steps_per_epoch)


def _precision(model: Model[Example], settings: TrainingSettings) -> torch.autocast:
    """Only bfloat16, whose range needs no loss scaling. Weights and their updates stay in float32."""
    device = model.anchor.device
    is_mixed = settings.mixed_precision and fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=is_mixed)
