"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from momentgraph.errors import InputError
from momentgraph.progress import track
from momentgraph.training.model import Example, Model
from momentgraph.training.settings import TrainingSettings


def fit(
    model: Model[Example],
    settings: TrainingSettings,
    examples: Sequence[Example],
    validate: Callable[[Model[Example]], float],
    seed: int,
    log: Callable[[dict[str, float]], None] = lambda record: None,
) -> None:
    """Train, and leave the model at the first epoch with the highest validation score."""
    optimiser = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)
    best_score, best_state = -math.inf, model.state_dict()
    for epoch in track(range(settings.epochs), f"training {settings.name}"):
        # Seeding each epoch afresh makes it independent of whatever ran before it.
        torch.manual_seed(seed * 1_000_003 + epoch)
        record = _run_epoch(model, settings, examples, optimiser)
        if not math.isfinite(sum(record.values())):
            raise InputError(f"{settings.name} diverged in epoch {epoch + 1}; lower its learning_rate")
        score = validate(model)
        log(record | {"validation": score})
        if score > best_score:
            best_score, best_state = score, {key: value.clone() for key, value in model.state_dict().items()}
    model.load_state_dict(best_state)


def _run_epoch(
    model: Model[Example],
    settings: TrainingSettings,
    examples: Sequence[Example],
    optimiser: torch.optim.Adam,
) -> dict[str, float]:
    """Returns each loss term's mean over the batches."""
    model.train()
    history: defaultdict[str, list[Tensor]] = defaultdict(list)
    for batch in torch.randperm(len(examples)).split(settings.batch_size):
        losses = model.losses([examples[index] for index in batch.tolist()])
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.gradient_clip)
        optimiser.step()
        for name, loss in losses.items():
            history[f"loss_{name}"].append(loss.detach())  # read once an epoch, so a GPU never waits
    return {name: float(torch.stack(values).mean()) for name, values in history.items()}
