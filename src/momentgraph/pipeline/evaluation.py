"""What the evaluate and blind stages both do with a model."""

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.features.store import StreamStore
from momentgraph.models.base import Model
from momentgraph.pipeline import layout
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.report.results import Result, problem_notes, with_failures


def score(plan: Plan, name: str, model: Model, inputs: Inputs) -> tuple[Result, dict[str, dict[str, object]]]:
    """The result on every test split, and each split's predictions."""
    evaluations = {split: inputs.task.evaluate(model, split) for split in inputs.splits.tests}
    features = inputs.provenance.features
    stores = (StreamStore(layout.features(plan.name, role)) for role in plan.roles)
    failed = {video: reason for store in stores for video, reason in store.index.failed.items()}
    result = Result(
        model=name,
        metrics={split: evaluation.scores for split, evaluation in evaluations.items()},
        outcomes={split: evaluation.outcomes for split, evaluation in evaluations.items()},
        parameters=sum(parameter.numel() for parameter in model.learnt_parameters()),
        features={role: str(identity) for role, identity in features.items()},
        features_saw_test_videos=any(plan.roles[role].has_seen(plan.corpora) for role in features),
        notes=[*problem_notes(with_failures(inputs.annotated, failed)), *_notes(plan, name, inputs)],
        failed=failed,
    )
    return result, {split: evaluation.predictions for split, evaluation in evaluations.items()}


def _notes(plan: Plan, name: str, inputs: Inputs) -> list[str]:
    features = inputs.provenance.features
    notes = [*inputs.annotated.notes, f"Splits: {inputs.splits.source}."]
    for role, identity in features.items():
        notes += [f"{role.capitalize()}: {identity}.", *plan.roles[role].caveats(plan.corpora)]
    if lacking := [role for role in LABEL_ROLES if role in plan.model(name).inputs and role not in features]:
        notes.append(f"{name} had no detected {' or '.join(lacking)}; those nodes hold clip features alone.")
    if inputs.provenance.language:
        notes.append(f"Parser: {plan.parser.name}. Word vectors: {plan.word_vectors.label}.")
    return notes
