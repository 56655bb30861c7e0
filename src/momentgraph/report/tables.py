"""One data set's rows as a table for people, and as records for a spreadsheet."""

from collections.abc import Sequence

from momentgraph.report.markup import Table
from momentgraph.report.summary import Row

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
