"""The blind baselines of an audit: fitted on train, scored on each test split."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from momentgraph.datasets.records import Dataset, Query
from momentgraph.language.records import Parse
from momentgraph.metrics.grounding import score_grounding
from momentgraph.splits.positions import Moments, video_durations
from momentgraph.splits.priors import Goal, Interval, best_interval, grid_merits, merits_by_verb
from momentgraph.splits.records import TRAIN

Scores = dict[str, float]


class Prior(NamedTuple):
    constant: Interval
    by_verb: Mapping[str, Interval] = {}

    def guess(self, verb: str | None) -> Interval:
        return self.by_verb.get(verb or "", self.constant)


def blind_scores(
    dataset: Dataset,
    members: Mapping[str, Sequence[Query]],
    tests: Sequence[str],
    parses: Mapping[str, Parse],
) -> dict[str, dict[str, Scores]]:
    """Scores by baseline, then by split. A split with no usable span has none."""
    durations = video_durations(dataset)
    moments = {split: Moments.of(queries, durations) for split, queries in members.items() if queries}
    verbs = {split: [parses[query.sentence].content_verb for query in members[split]] for split in moments}
    priors = _fit(verbs[TRAIN], moments[TRAIN]) if TRAIN in moments else {}
    return {
        name: {split: _score(prior, verbs[split], moments[split]) for split in tests if split in moments}
        for name, prior in priors.items()
    }


def _fit(verbs: Sequence[str | None], train: Moments) -> dict[str, Prior]:
    overall, by_verb = grid_merits(*train), merits_by_verb(verbs, *train)
    priors = {"whole video": Prior((0.0, 1.0))}
    for goal in get_args(Goal):
        constant = best_interval(overall, goal)
        own = {verb: best_interval(merits, goal) for verb, merits in by_verb.items()}
        priors[f"constant, for {goal}"] = Prior(constant)
        priors[f"per verb, for {goal}"] = Prior(constant, own)
    return priors


def _score(prior: Prior, verbs: Sequence[str | None], test: Moments) -> Scores:
    shares = np.array([prior.guess(verb) for verb in verbs])
    return score_grounding(shares * np.array(test.durations)[:, None], test.spans)
