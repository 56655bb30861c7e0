"""Scores over seeds: one row for each split, group of items and model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, stdev

from momentgraph.metrics.paired import Difference, paired_difference
from momentgraph.report.results import Result

COUNTS = ("items", "covered")


@dataclass(frozen=True)
class Row:
    split: str
    group: str
    seeds: Sequence[Result]
    difference: Difference | None  # in the task's headline score, from the model that all are compared with

    @property
    def first(self) -> Result:
        """For all that the seeds have in common."""
        return self.seeds[0]

    @property
    def scores(self) -> dict[str, tuple[float, float | None]]:
        """Each score's mean over the seeds, and its sample deviation if there are several."""
        by_seed = [seed.metrics[self.split][self.group] for seed in self.seeds]
        columns = {name: [own[name] for own in by_seed] for name in by_seed[0] if name not in COUNTS}
        return {name: (mean(c), stdev(c) if len(c) > 1 else None) for name, c in columns.items()}

    def count(self, name: str) -> int:
        return int(self.first.metrics[self.split][self.group][name])


def summarise(results: Sequence[Result], compare_with: str | None) -> list[Row]:
    """From every seed of every model of one data set."""
    models: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        models[result.model].append(result)
    parts = dict.fromkeys(
        (split, group) for r in results for split, own in r.metrics.items() for group in own
    )
    reference = models.get(compare_with or "", [])
    return [
        Row(split, group, seeds, None if seeds is reference else _difference(seeds, reference, split, group))
        for split, group in parts
        for seeds in models.values()
        if group in seeds[0].metrics[split]
    ]


def _difference(ours: list[Result], theirs: list[Result], split: str, group: str) -> Difference | None:
    items = {item: own.video for item, own in ours[0].outcomes[split].items() if group in own.groups}
    if not (items and theirs):
        return None
    scores = ([[seed.outcomes[split][item].score for item in items] for seed in s] for s in (ours, theirs))
    return paired_difference(next(scores), next(scores), list(items.values()))
