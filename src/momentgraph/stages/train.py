"""Train one model with one seed, keeping its best epoch on the validation videos."""

from pathlib import Path

import torch

from momentgraph import layout
from momentgraph.device import pick_device
from momentgraph.files import cache_folder, content_sha256, digest
from momentgraph.params.plan import Plan
from momentgraph.stages.circumstances import circumstances, sound_map
from momentgraph.stages.inputs import input_paths, open_inputs
from momentgraph.training.curves import curves
from momentgraph.training.folder import save_model
from momentgraph.training.loop import train


def run(plan: Plan, name: str, seed: str) -> None:
    this, settings = layout.Run(plan.name, name, int(seed)), plan.model(name)
    inputs, checkpoint = open_inputs(plan, name), _checkpoint(plan, this)
    with curves(this.curves) as log:
        model = train(settings, inputs.task, this.seed, log, checkpoint)
    save_model(
        this.model_folder,
        model,
        settings,
        this.seed,
        inputs.provenance,
        circumstances(plan, inputs),
        sound_map(plan, inputs),
    )
    checkpoint.unlink(missing_ok=True)


def _checkpoint(plan: Plan, this: layout.Run) -> Path:
    """In the cache, as DVC deletes a stage's outputs, and named by all that decides the weights."""
    contents = [content_sha256(path) for path in (this.training_stamp, *input_paths(plan)) if path.exists()]
    machine = pick_device().type, torch.__version__, torch.get_num_threads()
    return (
        cache_folder()
        / "training"
        / f"{digest([contents, plan.model(this.model).model_dump(), this, machine])}.pt"
    )
