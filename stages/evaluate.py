"""Score one saved model on the validation split and on every test split, and draw its figures."""

from pkgutil import resolve_name

from momentgraph.models.imported import PredictionsSettings
from momentgraph.pipeline import layout
from momentgraph.pipeline.evaluation import score_model
from momentgraph.pipeline.imported_predictions import score_answers
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import within_memory
from momentgraph.report.results import Result
from momentgraph.splits.records import VALIDATION
from momentgraph.training.folder import ModelFolder
from momentgraph.utils.devices import pick_device
from momentgraph.utils.files import write_json


def run(plan: Plan, name: str, seed: str) -> None:
    this, settings = layout.Run(plan.name, name, int(seed)), plan.model(name)
    if isinstance(settings, PredictionsSettings):
        result, predictions = score_answers(plan, this, settings)
        write_json(this.validation, {})
    else:
        result, predictions = _score_saved_model(plan, this)
    write_json(this.metrics, result.metrics)
    write_json(this.predictions, predictions)
    write_json(this.result, result)


def _score_saved_model(plan: Plan, this: layout.Run) -> tuple[Result, dict[str, dict[str, object]]]:
    inputs, settings = Inputs(plan), plan.model(this.model)
    folder = ModelFolder(this.model_folder, trusted=[settings.name])
    folder.require(inputs.provenance(settings))
    with within_memory(plan, this.model):
        model = folder.load().to(pick_device())
        validation = inputs.task.evaluate(model.predict, VALIDATION).scores
        parameters = sum(parameter.numel() for parameter in model.learnt_parameters())
        scored = score_model(inputs, this.model, model.predict, parameters)
        if settings.figures and this.seed == plan.drawn_seed(this.model) and inputs.splits.tests:
            resolve_name(settings.figures)(inputs.task, model, inputs.splits.tests[0], this.details)
    write_json(this.validation, {layout.VALIDATION_KEY: validation})
    return scored
