"""Score one saved model on every test split."""

from momentgraph import layout
from momentgraph.device import pick_device
from momentgraph.files import write_json
from momentgraph.params import MODELS, Params
from momentgraph.stages.inputs import Inputs, open_inputs
from momentgraph.training.folder import load_model


def run(params: Params, dataset: str, name: str, seed: str) -> None:
    this = layout.Run(dataset, name, int(seed))
    inputs = open_inputs(params, this)
    model = load_model(this.model_folder, MODELS, inputs.provenance).to(pick_device())
    results = {split: inputs.task.evaluate(model, split) for split in inputs.splits.tests}
    write_json(this.metrics, {split: result.scores for split, result in results.items()})
    write_json(this.predictions, {split: result.predictions for split, result in results.items()})
    write_json(this.notes, _notes(params, dataset, inputs))


def _notes(params: Params, dataset: str, inputs: Inputs) -> list[str]:
    """What a table must say about these scores."""
    notes = [*inputs.annotated.notes, f"Splits: {inputs.splits.source}."]
    for role, identity in inputs.provenance.features.items():
        notes += [f"{role.capitalize()}: {identity}.", *filter(None, [params.roles(dataset)[role].caveat])]
    if inputs.provenance.language:
        notes.append(f"Parser: {params.parser.name}. Word vectors: {params.word_vectors.label}.")
    return notes
