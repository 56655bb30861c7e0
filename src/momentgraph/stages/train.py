"""Train one model with one seed, keeping its best epoch on the validation videos."""

from momentgraph import layout
from momentgraph.device import pick_device
from momentgraph.params.plan import Plan
from momentgraph.stages.inputs import open_inputs
from momentgraph.training.curves import curves
from momentgraph.training.folder import save_model
from momentgraph.training.loop import fit
from momentgraph.training.model import build_model
from momentgraph.training.settings import TrainingSettings


def run(plan: Plan, name: str, seed: str) -> None:
    this, settings = layout.Run(plan.name, name, int(seed)), plan.model(name)
    inputs = open_inputs(plan, name)
    task = inputs.task
    examples = task.training_examples()
    model = build_model(settings, task.widths, this.seed).to(pick_device())
    model.calibrate(examples)
    with curves(this.curves) as log:
        if isinstance(settings, TrainingSettings):
            fit(model, settings, examples, task.validate, this.seed, log)
        else:
            log({"validation": task.validate(model)})
    save_model(this.model_folder, model, settings, this.seed, inputs.provenance)
