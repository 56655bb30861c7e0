"""Score one saved model on the validation split and on every test split, and draw its figures."""

from pkgutil import resolve_name

from momentgraph.pipeline import layout
from momentgraph.pipeline.evaluation import score_model
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import within_memory
from momentgraph.splits.records import VALIDATION
from momentgraph.training.folder import ModelFolder
from momentgraph.utils.devices import pick_device
from momentgraph.utils.files import write_json


def run(plan: Plan, name: str, seed: str) -> None:
    this, inputs, settings = layout.Run(plan.name, name, int(seed)), Inputs(plan), plan.model(name)
    folder = ModelFolder(this.model_folder, trusted=[settings.name])
    folder.require(inputs.provenance(settings))
    with within_memory(plan, name):
        model = folder.load().to(pick_device())
        validation = inputs.task.evaluate(model.predict, VALIDATION).scores
        parameters = sum(parameter.numel() for parameter in model.learnt_parameters())
        result, predictions = score_model(inputs, name, model.predict, parameters)
        if settings.figures and this.seed == plan.drawn_seed(name) and inputs.splits.tests:
            resolve_name(settings.figures)(inputs.task, model, inputs.splits.tests[0], this.details)
    write_json(this.validation, {layout.VALIDATION_KEY: validation})
    write_json(this.metrics, result.metrics)
    write_json(this.predictions, predictions)
    write_json(this.result, result)
