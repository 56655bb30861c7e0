"""Training one run, in its own stage or on a worker."""

from pathlib import Path

import torch

from momentgraph import layout
from momentgraph.device import pick_device
from momentgraph.files import cache_folder
from momentgraph.hashing import content_sha256, digest
from momentgraph.params.plan import Plan
from momentgraph.stages.inputs import input_paths, within_memory
from momentgraph.training.loop import Log, train
from momentgraph.training.model import Model
from momentgraph.training.task import Task


def fit_run(plan: Plan, run: layout.Run, task: Task, log: Log) -> Model:
    with within_memory(plan, run.model):
        return train(plan.model(run.model), task, run.seed, log, checkpoint_path(plan, run))


def checkpoint_path(plan: Plan, run: layout.Run) -> Path:
    """In the cache, as DVC deletes a stage's outputs, and named by all that decides the weights."""
    device = pick_device()
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    machine = kind, torch.backends.cpu.get_cpu_capability(), torch.__version__, torch.get_num_threads()
    return cache_folder() / "training" / f"{digest([run_key(plan, run), machine])}.pt"


def run_key(plan: Plan, run: layout.Run) -> str:
    """All that decides the weights, apart from the machine."""
    contents = [content_sha256(path) for path in (run.training_stamp, *input_paths(plan)) if path.exists()]
    return digest([contents, plan.model(run.model).model_dump(), run])
