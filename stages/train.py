"""Train one model with one seed, keeping its best epoch on the validation videos."""

from importlib import import_module

from momentgraph.pipeline import layout
from momentgraph.pipeline.inputs import open_inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import checkpoint_path, circumstances, fit_run, sound_map
from momentgraph.training.curves import curves
from momentgraph.training.folder import save_model


def run(plan: Plan, name: str, seed: str) -> None:
    this, inputs = layout.Run(plan.name, name, int(seed)), open_inputs(plan, name)
    # Imported by name, so that the code which only places the work is no part of the stamp.
    workers = import_module("momentgraph.pipeline.distributed")
    fit, kept = fit_run, checkpoint_path
    if workers.take(plan, this):
        fit, kept = workers.fit_on_pool, workers.finished_path
    with curves(this.curves) as log:
        model = fit(plan, this, inputs.task, log)
    save_model(
        this.model_folder,
        model,
        plan.model(name),
        this.seed,
        inputs.provenance,
        circumstances(plan, inputs),
        sound_map(plan, inputs),
    )
    kept(plan, this).unlink(missing_ok=True)
