"""Peak memory of training at ActivityNet-CG's sizes, with every generated video and query loaded.

python -m benchmarks.grounding_memory [MODEL] [--steps N]
"""

import argparse
import resource
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.speed import workspace
from benchmarks.speed.bench import machine
from benchmarks.speed.generated import write_grounding
from benchmarks.speed.sides import GB_PER_RSS_UNIT, elsewhere
from momentgraph.models.base import build_model
from momentgraph.pipeline.inputs import Inputs
from momentgraph.tasks.loading import FeatureCache
from momentgraph.training.loop import fit
from momentgraph.utils.devices import pick_device

VIDEOS, QUERIES, SECONDS = 9_659, 36_724, 180.0  # the training split, every video at the cap of 128 segments
BATCH = 32
CACHE_FILLING_VIDEOS = 2048


def measure(folder, name, steps):
    """Nothing grows with the steps but the cache of segmented videos, so that is filled first."""
    elsewhere(write_grounding, folder, QUERIES, SECONDS, VIDEOS, name, BATCH)
    plan = workspace.enter(folder)
    task = Inputs(plan).task
    model = build_model(plan.model(name), task.widths).to(pick_device())
    loader = model.loader(task.training_examples())
    loader.cache = FeatureCache.for_training(loader.device)
    model.calibrate(loader)
    for _ in loader.over(loader.examples[:CACHE_FILLING_VIDEOS]):
        pass
    last = loader.over(loader.examples[-steps * BATCH :])
    fit(model, last, lambda: task.validate(partial(model.predict, loader=loader)), seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * GB_PER_RSS_UNIT
    print(
        f"{name}: {VIDEOS:,} videos, {QUERIES:,} queries, {steps} steps, peak resident memory {peak:.2f} GB"
    )
    if model.anchor.is_cuda:
        print(f"peak GPU memory {torch.cuda.max_memory_allocated() / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", nargs="?", default="visa-assl")
    parser.add_argument("--steps", type=int, default=2)
    options = parser.parse_args()
    print(machine()[1])
    with TemporaryDirectory() as scratch:
        measure(Path(scratch), options.model, options.steps)
