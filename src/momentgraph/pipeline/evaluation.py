"""Scoring a model on a data set's test splits, with all that a table must say about it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.pipeline.inputs import Inputs
from momentgraph.report.results import Result, problem_notes, with_failures
from momentgraph.splits.priors import Prior, blind_priors
from momentgraph.tasks.base import Predict
from momentgraph.tasks.grounding.examples import QueryExample, prior_inputs


def score_model(
    inputs: Inputs, name: str, predict: Predict, parameters: int = 0
) -> tuple[Result, dict[str, dict[str, object]]]:
    """Return the result on every test split, and each split's predictions."""
    plan = inputs.plan
    evaluations = {split: inputs.task.evaluate(predict, split) for split in inputs.splits.tests}
    features = inputs.provenance(plan.model(name)).features
    failed = {
        video: reason for store in inputs.stores.values() for video, reason in store.index.failed.items()
    }
    result = Result(
        model=name,
        metrics={split: evaluation.scores for split, evaluation in evaluations.items()},
        outcomes={split: evaluation.outcomes for split, evaluation in evaluations.items()},
        parameters=parameters,
        features={stream: str(identity) for stream, identity in features.items()},
        features_saw_test_videos=any(plan.roles[stream].has_seen(plan.corpora) for stream in features),
        notes=[*problem_notes(with_failures(inputs.annotated, failed)), *_notes(inputs, name)],
        failed=failed,
        data_notes=_data_notes(inputs),
        selection_metric=inputs.task.selection_metric,
    )
    return result, {split: evaluation.predictions for split, evaluation in evaluations.items()}


def score_blind_baselines(inputs: Inputs) -> list[Result]:
    """Fit and score the grounding baselines that never see the video."""
    priors = blind_priors(*prior_inputs(inputs.task.training_examples()))
    return [score_model(inputs, name, partial(_guess, prior))[0] for name, prior in priors.items()]


def _guess(prior: Prior, queries: Sequence[QueryExample]) -> list[NDArray]:
    spans = (np.multiply(prior.guess(q.parse.content_verb), q.footage.duration_seconds) for q in queries)
    return [np.array([[start, end, 1.0]]) for start, end in spans]


def _data_notes(inputs: Inputs) -> list[str]:
    return [*inputs.annotated.notes, f"Splits: {inputs.splits.source}."]


def _notes(inputs: Inputs, name: str) -> list[str]:
    plan, model = inputs.plan, inputs.plan.model(name)
    provenance = inputs.provenance(model)
    notes = _data_notes(inputs)
    for stream, identity in provenance.features.items():
        notes += [f"{stream.capitalize()}: {identity}.", *plan.roles[stream].caveats(plan.corpora)]
    if lacking := [role for role in LABEL_ROLES if role in model.inputs and role not in provenance.features]:
        notes.append(f"{name} had no detected {' or '.join(lacking)}; those nodes hold clip features alone.")
    if provenance.language:
        notes.append(f"Parser: {plan.parser.name}. Word vectors: {plan.word_vectors.label}.")
    return notes
