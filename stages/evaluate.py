"""Score one saved model on every test split, and draw its figures."""

from pkgutil import resolve_name

from momentgraph.models.catalogue import MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.evaluation import score
from momentgraph.pipeline.inputs import open_inputs, within_memory
from momentgraph.pipeline.plan import Plan
from momentgraph.training.folder import load_model
from momentgraph.utils.devices import pick_device
from momentgraph.utils.files import write_json


def run(plan: Plan, name: str, seed: str) -> None:
    this, inputs = layout.Run(plan.name, name, int(seed)), open_inputs(plan, name)
    figures = this.seed == plan.drawn_seed(name) and inputs.splits.tests and plan.model(name).figures
    with within_memory(plan, name):
        model = load_model(this.model_folder, MODELS, inputs.provenance).to(pick_device())
        result, predictions = score(plan, name, model, inputs)
        if figures:
            resolve_name(figures)(inputs.task, model, inputs.splits.tests[0], this.details)
    write_json(this.metrics, result.metrics)
    write_json(this.predictions, predictions)
    write_json(this.result, result)
