"""An epoch of `hschg` beside a plain float32 loop, and a step of `visa` beside dense masks."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.speed import generated, workspace
from benchmarks.speed.sides import Peer, Side, elsewhere, scaled
from benchmarks.speed.table import Row


def open_training(folder, name):
    """A calibrated model and the loader of its training examples, as the train stage makes them."""
    from momentgraph.models.base import build_model
    from momentgraph.pipeline.inputs import Inputs
    from momentgraph.tasks.loading import FeatureCache
    from momentgraph.utils.devices import pick_device

    task = Inputs(plan := workspace.enter(folder)).task
    model = build_model(plan.model(name), task.widths).to(pick_device())
    loader = model.loader(task.training_examples())
    loader.cache = FeatureCache.for_training(loader.device)
    model.calibrate(loader)
    return model, loader


def our_loop(model, loader):
    from momentgraph.training.loop import fit

    records = []
    fit(model, loader, lambda: 0.0, seed=0, log=records.append)
    return sum(value for name, value in records[0].items() if name.startswith("loss"))


def plain_loop(model, loader):
    """The same layers, batches and dropout, in float32 with PyTorch's default Adam."""
    import torch

    settings, losses = model.train().settings, []
    optimiser = torch.optim.Adam(model.parameters(), settings.learning_rate)
    torch.manual_seed(0)
    for batch in torch.randperm(len(loader.examples)).split(settings.batch_size):
        loss = sum(model.losses(loader.collate([loader.examples[row] for row in batch.tolist()])).values())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.gradient_clip)
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


def dense_loop(model, loader):
    from support.dense_graphs import make_dense

    return our_loop(make_dense(model), loader)


def _load(loop, folder, name):
    model, loader = open_training(folder, name)
    collate, waits = loader.collate, []

    def timed_collate(examples):
        started = time.perf_counter()
        batch = collate(examples)
        waits.append(time.perf_counter() - started)
        return batch

    def train(count):
        waits.clear()
        return loop(model, loader.over(loader.examples[:count])), sum(waits)

    loader.collate = timed_collate
    return train


@dataclass(frozen=True)
class Size:
    arguments: tuple  # for `write`; the first is the number of examples
    peer_count: int  # of those, how many the baseline trains on


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable
    input: str
    note: str
    peer: str
    peer_loop: Callable
    sizes: dict[str, tuple[Size, ...]]


HSCHG = Case(
    "hschg",
    generated.write_events,
    "an epoch of {:,} clips",
    "Simulated features, 1024 wide. OV-AVEBench trains on 13,182 clips.",
    "plain loop",
    plain_loop,
    {
        "cpu": (Size((128,), 128), Size((768,), 256)),
        "gpu": (Size((128,), 128), Size((13_182,), 3_200)),
        "tiny": (Size((2,), 2), Size((4,), 2)),
    },
)
VISA = Case(
    "visa",
    generated.write_grounding,
    "a step of {} queries, {} s",
    "Generated features, at the lengths of Charades' and ActivityNet's videos.",
    "dense masks",
    dense_loop,
    {
        "cpu": (Size((32, 30), 32), Size((32, 180), 32)),
        "gpu": (Size((32, 30), 32), Size((32, 180), 32)),
        "tiny": (Size((2, 4), 2), Size((4, 8), 2)),
    },
)


def rows(case, bench):
    yield case.note
    stages = []
    for number, size in enumerate(bench.size(**case.sizes)):
        folder = elsewhere(case.write, bench.fresh(f"training-{number}"), *size.arguments)
        count, label = size.arguments[0], case.input.format(*size.arguments)
        with Side(_load, our_loop, folder, case.name, warm_up=(1,)) as ours:
            timing = ours(count)
        with Peer(case.peer, _load, case.peer_loop, folder, case.name, warm_up=(1,)) as peer:
            theirs = scaled(peer(size.peer_count), count / size.peer_count)
        (loss, wait), (other_loss, _) = timing.result, theirs.result
        # VISA's two sides draw different dropout.
        waiting = wait / timing.seconds
        losses = f"loss {loss:.3f} and {other_loss:.3f}" if case is HSCHG and not theirs.is_scaled else ""
        yield Row(label, "Python", timing, peer.name, theirs, losses, waiting_share=waiting)
        stages.append((label, folder, size))
    for label, folder, size in bench.for_commands(stages):
        # A script is not warmed up: it makes its optimiser and its kernels as the stage does.
        with Peer(case.peer, _load, case.peer_loop, folder, case.name) as peer:
            script = peer.as_script(peer(size.arguments[0]))
        bench.forget()
        yield Row(label, "stage", workspace.stage(folder, "train", case.name, 0), case.peer, script)
