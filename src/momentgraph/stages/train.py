"""Train one model with one seed, keeping its best epoch on the validation videos."""

from importlib import import_module

from momentgraph import layout
from momentgraph.params.plan import Plan
from momentgraph.stages.circumstances import circumstances, sound_map
from momentgraph.stages.fitting import checkpoint_path, fit_run
from momentgraph.stages.inputs import open_inputs
from momentgraph.training.curves import curves
from momentgraph.training.folder import save_model


def run(plan: Plan, name: str, seed: str) -> None:
    this, inputs = layout.Run(plan.name, name, int(seed)), open_inputs(plan, name)
    # Imported by name, so that the code which only places the work is no part of the stamp.
    workers = import_module("momentgraph.stages.side_by_side")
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
