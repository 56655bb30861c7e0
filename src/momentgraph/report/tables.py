"""Scores over seeds, as a table for people and as records for a spreadsheet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean as average
from statistics import stdev

from momentgraph.metrics.paired import Difference, paired_difference
from momentgraph.report.markup import Table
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
        return {name: (average(c), stdev(c) if len(c) > 1 else None) for name, c in columns.items()}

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


HEADINGS = {
    "events": {"acc": "Acc", "seg": "Seg", "eve": "Eve", "avg": "Avg"},
    "grounding": {f"r{k}_{iou}": f"R@{k} {iou}" for k in (1, 5) for iou in (0.3, 0.5, 0.7)}
    | {"miou": "mIoU"},
}
HEADLINES = {"events": "Avg", "grounding": "R@1 0.5"}


def score_table(task: str, dataset: str, rows: Sequence[Row], compare_with: str | None) -> Table:
    header = ["Split", "Model", *HEADINGS[task].values(), "Difference", "Seeds", "Covered", "Parameters"]
    notes = [*dict.fromkeys(note for row in rows for note in row.first.notes)]
    notes += [
        "Scores are in percent, as mean ± deviation over seeds. An item that is not covered is a miss.",
        f"Difference: {HEADLINES[task]} less {compare_with}'s, with a 95% interval from a paired bootstrap "
        "over videos and seeds.",
    ]
    return Table(dataset, header, [_cells(task, row) for row in rows], text_columns=2, notes=notes)


def _cells(task: str, row: Row) -> list[str]:
    scores = row.scores
    return [
        row.split if (task, row.group) == ("grounding", "total") else f"{row.split}, {row.group}",
        row.first.model + " †" * row.first.features_saw_test_videos,
        *(_figure(*scores[name]) if name in scores else "" for name in HEADINGS[task]),
        "{:+.1f} ({:+.1f}, {:+.1f})".format(*row.difference) if row.difference else "",
        str(len(row.seeds)),
        f"{row.count('covered')} of {row.count('items')}",
        f"{row.first.parameters:,}",
    ]


def _figure(mean: float, deviation: float | None) -> str:
    return f"{mean:.1f}" if deviation is None else f"{mean:.1f} ± {deviation:.1f}"


def score_record(dataset: str, row: Row, compare_with: str | None) -> dict[str, object]:
    record: dict[str, object] = {
        "dataset": dataset,
        "split": row.split,
        "group": row.group,
        "model": row.first.model,
    }
    for name, (mean, deviation) in row.scores.items():
        record |= {name: mean, f"{name}_deviation": deviation}
    difference, low, high = row.difference or (None, None, None)
    return record | {
        "compared_with": compare_with,
        "difference": difference,
        "difference_low": low,
        "difference_high": high,
        "seeds": len(row.seeds),
        "covered": row.count("covered"),
        "items": row.count("items"),
        "parameters": row.first.parameters,
        "features": "; ".join(f"{role}: {identity}" for role, identity in row.first.features.items()),
        "features_saw_test_videos": row.first.features_saw_test_videos,
    }
