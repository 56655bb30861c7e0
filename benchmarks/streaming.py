"""What it costs to assemble hschg's batches from the store, on generated features of OV-AVEBench's size.

python -m benchmarks.streaming
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from momentgraph.datasets.records import Clip, Dataset, Event, Video
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import StreamStore, write_store
from momentgraph.features.stream import Stream, TextTable
from momentgraph.models.base import Model
from momentgraph.splits.records import TRAIN, Splits
from momentgraph.tasks.events.examples import prompt_texts
from momentgraph.tasks.events.task import EventTask
from momentgraph.tasks.shelf import Shelf
from momentgraph.utils.intervals import time_grid

NAMES = tuple(f"{number:05d}" for number in range(13_182))
ROLES, SECONDS, WIDTH, BATCH = ("audio", "visual"), 10, 1024, 32


def write_stores(folder):
    random, identity = np.random.default_rng(0), Identity("generated", 1, "", {"step_seconds": 1.0}, None)
    for role in ROLES:
        rows = (random.random((SECONDS, WIDTH), np.float32) for _ in NAMES)
        streams = (Stream(time_grid(SECONDS, 1.0), own) for own in rows)
        write_store(folder / role, role, identity, zip(NAMES, streams, strict=True), {})


def measure(folder, host_bytes):
    """CPU milliseconds for a batch in the second epoch, and the process's peak in GB."""
    clips = tuple(Clip(name, ("a",), (Event("a", (0, 5)),)) for name in NAMES)
    task = EventTask(
        Dataset({name: Video(name, SECONDS) for name in NAMES}, clips=clips),
        Splits("given", {TRAIN: NAMES}),
        {role: StreamStore(folder / role) for role in ROLES},
        dict.fromkeys(ROLES, TextTable(prompt_texts(["a"]), np.ones((3, WIDTH), np.float32))),
    )
    examples, model = list(task.examples(TRAIN).values()), Model(None, {})
    model.shelf = Shelf(0, host_bytes)
    for epoch in range(2):
        order, started = np.random.default_rng(epoch).permutation(len(examples)), time.process_time()
        for batch in (batches := np.split(order, range(BATCH, len(order), BATCH))):
            for role in ROLES:
                model.stack([getattr(examples[index], role) for index in batch])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB
    return 1000 * (time.process_time() - started) / len(batches), peak


def main():
    # A process for each step, so that each has its own peak.
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
    ):
        processes.submit(write_stores, Path(folder)).result()
        print("| Features | CPU ms for a batch | Peak memory, GB |\n|---|--:|--:|")
        for name, host_bytes in (("in host memory", 2**31), ("read from the store", 0)):
            milliseconds, peak = processes.submit(measure, Path(folder), host_bytes).result()
            print(f"| {name} | {milliseconds:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
