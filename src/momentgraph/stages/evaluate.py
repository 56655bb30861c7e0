"""Score one saved model on every test split."""

from momentgraph import layout
from momentgraph.device import pick_device
from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.files import write_json
from momentgraph.params.plan import Plan
from momentgraph.params.sections import MODELS
from momentgraph.report.remarks import Remarks
from momentgraph.stages.inputs import Inputs, open_inputs
from momentgraph.training.folder import load_model


def run(plan: Plan, name: str, seed: str) -> None:
    this, inputs = layout.Run(plan.name, name, int(seed)), open_inputs(plan, name)
    model = load_model(this.model_folder, MODELS, inputs.provenance).to(pick_device())
    results = {split: inputs.task.evaluate(model, split) for split in inputs.splits.tests}
    write_json(this.metrics, {split: result.scores for split, result in results.items()})
    write_json(this.predictions, {split: result.predictions for split, result in results.items()})
    write_json(this.remarks, _remarks(plan, name, inputs))


def _remarks(plan: Plan, name: str, inputs: Inputs) -> Remarks:
    features = inputs.provenance.features
    notes = [*inputs.annotated.notes, f"Splits: {inputs.splits.source}."]
    for role, identity in features.items():
        notes += [f"{role.capitalize()}: {identity}.", *plan.roles[role].caveats(plan.corpora)]
    if lacking := [role for role in LABEL_ROLES if role in plan.model(name).inputs and role not in features]:
        notes.append(f"{name} had no detected {' or '.join(lacking)}; those nodes hold clip features alone.")
    if inputs.provenance.language:
        notes.append(f"Parser: {plan.parser.name}. Word vectors: {plan.word_vectors.label}.")
    return Remarks(notes, any(plan.roles[role].has_seen(plan.corpora) for role in features))
