"""A file of predictions as a model of params.yaml: its `train` stage matches it, and `evaluate` scores it."""

import numpy as np

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.predictions import RankedSpans, match_predictions, read_predictions
from momentgraph.datasets.records import Dataset
from momentgraph.language.records import Parse
from momentgraph.models.imported import PredictionsSettings
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.report.results import Result
from momentgraph.splits.records import Splits
from momentgraph.tasks.grounding.scoring import QueryScorer
from momentgraph.utils.files import read_json, write_json

ANSWERS = "answers.json"  # all that its model folder holds


def import_answers(plan: Plan, run: layout.Run, settings: PredictionsSettings) -> int:
    """Keep the files' answers by query, and return how many there are."""
    given = [own for path in settings.paths for own in read_predictions(path)]
    # As written, so that the answer to a row which `prepare` dropped is not taken for an unknown one.
    queries = read_annotations(plan.annotations(), plan.task, plan.settings.format).require().queries
    answers = match_predictions(given, queries)
    write_json(run.model_folder / ANSWERS, dict(sorted(answers.items())))
    return len(answers)


def score_answers(
    plan: Plan, run: layout.Run, settings: PredictionsSettings
) -> tuple[Result, dict[str, dict[str, object]]]:
    """Return the result on every test split, and each split's predictions."""
    annotated = read_json(layout.annotations(plan.name), Dataset)
    splits = read_json(layout.splits(plan.name), Splits)
    score = QueryScorer(annotated, splits, read_json(layout.parses(plan.name), dict[str, Parse]))
    saved = read_json(run.model_folder / ANSWERS, dict[str, RankedSpans])
    answers = {name: np.reshape(spans, (-1, 3)) for name, spans in saved.items()}
    evaluations = {split: score(split, answers) for split in splits.tests}
    unused = len(answers.keys() - {name for split in splits.tests for name in splits.members[split]})
    note = (
        f"{run.model}: predictions from {', '.join(path.name for path in settings.paths)}. "
        "Its features and training videos are not known here."
        + f" Its answers to {unused:,} queries outside the test splits are not scored."
        * bool(unused)
    )
    result = Result(
        model=run.model,
        metrics={split: evaluation.scores for split, evaluation in evaluations.items()},
        outcomes={split: evaluation.outcomes for split, evaluation in evaluations.items()},
        parameters=0,
        features={},
        features_saw_test_videos=False,
        notes=[note],
        is_imported=True,
    )
    return result, {split: evaluation.predictions for split, evaluation in evaluations.items()}
