"""Train one model with one seed, keeping its best epoch on the validation videos."""

from pkgutil import resolve_name

from momentgraph.models.imported import PredictionsSettings
from momentgraph.pipeline import distributed, layout
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import checkpoint_path, curves, fit_run, save_run


def run(plan: Plan, name: str, seed: str) -> None:
    this, settings = layout.Run(plan.name, name, int(seed)), plan.model(name)
    if isinstance(settings, PredictionsSettings):
        with curves(this.curves) as log:
            # By name, so that this code is in no other model's stamp.
            log({"answers": resolve_name(settings.implementation)(plan, this, settings)})
        return
    inputs = Inputs(plan)
    fit = distributed.fit_on_pool if distributed.is_for_workers(plan, this) else fit_run
    with curves(this.curves) as log:
        model = fit(inputs, this, log)
    save_run(inputs, this, model)
    checkpoint_path(plan, this).unlink(missing_ok=True)
    distributed.mark_done(plan, this)
