"""Tabulate scores over seeds, and apart from them the figures that papers print."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from momentgraph.metrics.paired import paired_difference
from momentgraph.report.markup import ReportTable
from momentgraph.report.results import Result

COUNTS = ("covered", "items")
DIFFERENCE = ("difference", "difference_low", "difference_high")
HEADINGS = {
    "events": {"acc": "Acc", "seg": "Seg", "eve": "Eve", "avg": "Avg"},
    "grounding": {f"r{k}_{iou}": f"R@{k} {iou}" for k in (1, 5) for iou in (0.3, 0.5, 0.7)}
    | {"miou": "mIoU"},
}
HEADLINES = {"events": "Avg", "grounding": "R@1 0.5"}

PUBLISHED = Path(__file__).with_name("quoted")
CAVEATS = {
    "events": [
        "Quoted as printed, not measured here. The benchmark's code picks its epoch on the test split.",
        "HSCHG's totals do not follow from its seen and unseen figures, which imply an Avg of 60.0.",
    ],
    "grounding": [
        "Quoted, not measured here, and mostly at second hand. Features and evaluators differ between rows.",
        "The published splits have no validation set, and SHINE's code picks its epoch on the test splits.",
    ],
}


def tabulate(
    task: str, dataset: str, results: Sequence[Result], compare_with: str | None
) -> tuple[list[dict[str, Any]], ReportTable]:
    """Make the records and the table of one data set, from every seed of every model."""
    models: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        models[result.model].append(result)
    parts = dict.fromkeys(
        (split, group) for r in results for split in r.metrics for group in r.metrics[split]
    )
    records = [
        {"dataset": dataset, "split": split, "group": group, "model": model}
        | dict(_scores([seed.metrics[split][group] for seed in seeds]))
        | {"compared_with": compare_with}
        | _difference(seeds, models.get(compare_with or "", []), split, group)
        | _provenance(seeds, split, group)
        for split, group in parts
        for model, seeds in models.items()
        if group in seeds[0].metrics[split]
    ]
    header = ["Split", "Model", *HEADINGS[task].values(), "Difference", "Seeds", "Covered", "Parameters"]
    notes = [
        *dict.fromkeys(note for seeds in models.values() for note in seeds[0].notes),
        "Scores are in percent, as mean ± deviation over seeds. An item that is not covered is a miss.",
        f"Difference: {HEADLINES[task]} less {compare_with}'s, with a 95% interval from a paired bootstrap "
        "over videos and seeds.",
    ]
    return records, ReportTable(
        dataset, header, [_cells(task, row) for row in records], text_columns=2, notes=notes
    )


def _scores(seeds: Sequence[Mapping[str, float]]) -> Iterator[tuple[str, float | None]]:
    """Yield each score's mean over the seeds, and its sample deviation if there are several."""
    for name in (name for name in seeds[0] if name not in COUNTS):
        yield name, mean(values := [seed[name] for seed in seeds])
        yield f"{name}_deviation", stdev(values) if len(seeds) > 1 else None


def _difference(ours: list[Result], theirs: list[Result], split: str, group: str) -> dict[str, Any]:
    """Compare the task's headline score with that of the model that all are compared with."""
    items = {item: own.video for item, own in ours[0].outcomes[split].items() if group in own.groups}
    if ours is theirs or not (items and theirs):
        return dict.fromkeys(DIFFERENCE)
    scores = ([[seed.outcomes[split][item].score for item in items] for seed in s] for s in (ours, theirs))
    return dict(
        zip(DIFFERENCE, paired_difference(next(scores), next(scores), [*items.values()]), strict=True)
    )


def _provenance(seeds: Sequence[Result], split: str, group: str) -> dict[str, Any]:
    return {
        "seeds": len(seeds),
        **{name: int(seeds[0].metrics[split][group][name]) for name in COUNTS},
        "parameters": seeds[0].parameters,
        "features": "; ".join(f"{role}: {identity}" for role, identity in seeds[0].features.items()),
        "features_saw_test_videos": seeds[0].features_saw_test_videos,
    }


def _cells(task: str, row: Mapping[str, Any]) -> list[str]:
    figures = ([row.get(name), row.get(f"{name}_deviation")] for name in HEADINGS[task])
    return [
        row["split"] if (task, row["group"]) == ("grounding", "total") else f"{row['split']}, {row['group']}",
        row["model"] + " †" * row["features_saw_test_videos"],
        *(" ± ".join(f"{value:.1f}" for value in figure if value is not None) for figure in figures),
        "" if row["difference"] is None else "{:+.1f} ({:+.1f}, {:+.1f})".format(*map(row.get, DIFFERENCE)),
        str(row["seeds"]),
        f"{row['covered']} of {row['items']}",
        f"{row['parameters']:,}",
    ]


def published_records(task: str) -> list[dict[str, str]]:
    with (PUBLISHED / f"{task}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published_table(task: str) -> ReportTable:
    records = published_records(task)
    names = [name for name in HEADINGS[task] if name in records[0]]
    header = ["Split", "Method", "Model here", "Source", *(HEADINGS[task][name] for name in names)]
    columns = ["method", "model", "source", *names]
    rows = [[f"{r['benchmark']}, {r['split']}", *(r[name] for name in columns)] for r in records]
    return ReportTable("Published figures", header, rows, text_columns=4, notes=CAVEATS[task])
