"""One epoch of hschg on simulated features at OV-AVEBench's size, beside a plain float32 loop.

python benchmarks/events_speed.py
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from event_simulator import WORLDS, annotations, simulated_task
from timing import machine, timed

from momentgraph.device import pick_device
from momentgraph.events.settings import HschgSettings
from momentgraph.report.markup import markdown_rows
from momentgraph.training.loop import fit
from momentgraph.training.model import build_model

SETTINGS = HschgSettings(epochs=1)


def ours(model, examples):
    records = []
    fit(model, SETTINGS, examples, lambda model: 0.0, seed=0, log=records.append)
    return sum(value for name, value in records[0].items() if name.startswith("loss"))


def plain(model, examples):
    """The same layers, batches and dropout, in float32 with PyTorch's default Adam."""
    optimiser, losses = torch.optim.Adam(model.parameters(), SETTINGS.learning_rate), []
    torch.manual_seed(0)
    for batch in torch.randperm(len(examples)).split(SETTINGS.batch_size):
        loss = sum(model.losses([examples[index] for index in batch.tolist()]).values())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), SETTINGS.gradient_clip)
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


def measure(loop, task, examples):
    model, waits = build_model(SETTINGS, task.widths).to(pick_device()), []
    stack = model.stack

    def timed_stack(arrays):
        seconds, batch = timed(lambda: stack(arrays))
        waits.append(seconds)
        return batch

    model.stack, started = timed_stack, time.process_time()
    seconds, loss = timed(lambda: loop(model, examples))
    return seconds, time.process_time() - started, 100 * sum(waits) / seconds, loss, task.validate(model)


def main():
    with TemporaryDirectory() as folder:
        task = simulated_task(WORLDS["calibrated"], annotations(), Path(folder))
        reading, examples = timed(task.training_examples)
        results = {"momentgraph": measure(ours, task, examples), "plain": measure(plain, task, examples)}
    header = ["Loop", "s", "CPU s", "Waiting for data, %", "Loss", "Validation Avg"]
    print(f"{machine(pick_device())}, {torch.get_num_threads()} threads")
    print(markdown_rows(header, [[name, *(f"{v:.4g}" for v in row)] for name, row in results.items()], 1))
    print(f"Speed-up: {results['plain'][0] / results['momentgraph'][0]:.1f}.")
    print(f"Reading the stores, once before the first epoch: {reading:.1f} s.")


if __name__ == "__main__":
    main()
