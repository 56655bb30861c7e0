"""Tabulating scores over seeds: the table for a paper, all the scores, and the breakdown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import mean, stdev
from typing import Any, NamedTuple

from momentgraph.metrics.paired import paired_difference
from momentgraph.report.markup import Best, ReportTable
from momentgraph.report.results import Metrics, Result

Record = dict[str, Any]  # one model's scores on one group of a split: a row of the CSV file

COUNTS = ("covered", "items")
DIFFERENCE = ("difference", "difference_low", "difference_high")
# A metric's column is headed by its key, unless it has a heading here.
HEADINGS = {
    **{f"r{k}_{iou}": f"R@{k} {iou}" for k in (1, 5) for iou in (0.3, 0.5, 0.7)},
    **{"miou": "mIoU", "map": "mAP", "map_0.5": "mAP 0.5", "map_0.75": "mAP 0.75"},
    **{"acc": "Acc", "seg": "Seg", "eve": "Eve", "avg": "Avg", "frame_map": "Frame mAP"},
    **{"llp_seg": "LLP Seg", "llp_eve": "LLP Eve", "dcase_seg": "DCASE Seg", "dcase_eve": "DCASE Eve"},
    **{"event_map": "Event mAP"} | {f"event_map_0.{n}": f"Event mAP 0.{n}" for n in range(1, 10)},
}
USUAL_METRICS = {"events": ("acc", "seg", "eve", "avg"), "grounding": ("r1_0.5", "r1_0.7", "miou")}
COMPARED_METRIC = {"events": "avg", "grounding": "r1_0.5"}  # the one that an `Outcome` is a share of
UNITS = "Scores are in percent, as mean ± deviation over seeds."


class DatasetTables(NamedTuple):
    """One data set's scores, in each shape."""

    records: list[Record]
    paper: ReportTable  # models down, test splits across
    full: ReportTable  # every metric of every group
    totals: ReportTable  # `full` in short: the paper's figures, with their differences and coverage
    breakdown: ReportTable | None  # the groups that `totals` leaves out


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric)


def tabulate(
    task: str, dataset: str, results: Sequence[Result], compare_with: str | None, headline: Sequence[str]
) -> DatasetTables:
    """Make one data set's tables, from every seed of every model. `headline` names the paper's metrics."""
    models: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if not (result.is_imported and models[result.model]):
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
    notes = [
        *dict.fromkeys(note for seeds in models.values() for note in seeds[0].notes),
        f"{UNITS} An item that is not covered is a miss.",
        f"Difference: {heading(COMPARED_METRIC[task])} less {compare_with}'s, with a 95% interval from a "
        "paired bootstrap over videos and seeds.",
    ]
    metrics = _metric_names(own for result in results for own in _groups(result.metrics))
    # With unseen classes, the benchmark's own table shows the groups.
    is_open = any(group == "unseen" for _, group in parts)
    shown = [row for row in records if is_open or row["group"] == "total"]
    paper = _paper_table(dataset, shown, headline, is_open)
    data_notes = dict.fromkeys(note for result in results for note in result.data_notes)
    return DatasetTables(
        records,
        replace(paper, notes=[*paper.notes, *data_notes]),
        _long_table(task, f"{dataset}: all scores", records, metrics, notes),
        _long_table(task, f"{dataset}: differences and coverage", shown, headline, notes),
        _breakdown(task, dataset, records) if task == "grounding" and len(shown) < len(records) else None,
    )


def _groups(metrics: Metrics) -> Iterator[dict[str, float]]:
    return (scores for groups in metrics.values() for scores in groups.values())


def _metric_names(scores: Iterable[Mapping[str, float]]) -> list[str]:
    return list(dict.fromkeys(name for own in scores for name in own if name not in COUNTS))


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
        "seeds": None if seeds[0].is_imported else len(seeds),
        **{name: int(seeds[0].metrics[split][group][name]) for name in COUNTS},
        "parameters": None if seeds[0].is_imported else seeds[0].parameters,
        "features": "; ".join(f"{role}: {identity}" for role, identity in seeds[0].features.items()),
        "features_saw_test_videos": seeds[0].features_saw_test_videos,
    }


def _long_table(
    task: str, title: str, records: Sequence[Record], metrics: Sequence[str], notes: Sequence[str]
) -> ReportTable:
    """Give each record a row, with its difference, seeds, coverage and parameters."""
    header = ["Split", "Model", *map(heading, metrics), "Difference", "Seeds", "Covered", "Parameters"]
    rows = [
        [
            _part(row["split"], row["group"], task == "grounding"),
            _model(row),
            *(_figure(row, name) for name in metrics),
            ""
            if row["difference"] is None
            else "{:+.1f} ({:+.1f}, {:+.1f})".format(*map(row.get, DIFFERENCE)),
            str(row["seeds"] or ""),
            _coverage(row),
            "" if row["parameters"] is None else f"{row['parameters']:,}",
        ]
        for row in records
    ]
    return ReportTable(title, header, rows, text_columns=2, notes=notes)


def _paper_table(
    dataset: str, shown: Sequence[Record], metrics: Sequence[str], by_group: bool
) -> ReportTable:
    """Put the models down and the test splits across."""
    parts = {(row["split"], row["group"]): _part(row["split"], row["group"], not by_group) for row in shown}
    columns = [(part, name) for part in parts for name in metrics]
    gaps = defaultdict[str, list[str]](list)
    for row in (row for row in shown if row["group"] == "total" and row["covered"] < row["items"]):
        gaps[f"{row['covered']:,} of the {row['items']:,} items of {row['split']}"].append(row["model"])
    notes = [
        f"{UNITS} The best is in bold.",
        *(
            f"{', '.join(models)}: only {gap} are covered, and the rest are misses."
            for gap, models in gaps.items()
        ),
        *["† The features were trained on these videos."] * any(r["features_saw_test_videos"] for r in shown),
    ]
    header = ["Model", *(f"{parts[part]}, {heading(name)}" for part, name in columns)]
    spanners = ["", *(parts[part] for part, _ in columns)]
    return ReportTable(dataset, header, _by_model(shown, columns), 1, notes, spanners)


def _breakdown(task: str, dataset: str, records: Sequence[Record]) -> ReportTable:
    """Put each split's groups across, with the one metric that models are compared by."""
    metric, groups = COMPARED_METRIC[task], list(dict.fromkeys(row["group"] for row in records))
    rows = [
        [split, *cells]
        for split in dict.fromkeys(row["split"] for row in records)
        for cells in _by_model(records, [((split, group), metric) for group in groups])
    ]
    return ReportTable(
        f"{dataset}: {heading(metric)} by group", ["Split", "Model", *groups], rows, 2, [UNITS]
    )


def _by_model(records: Sequence[Record], columns: Sequence[tuple[tuple[str, str], str]]) -> list[list[str]]:
    """Give each model a row. A column is ((split, group), metric), and its best figures are marked."""
    found = {(row["model"], row["split"], row["group"]): row for row in records}
    rows = {row["model"]: [_model(row)] for row in records}
    for part, metric in columns:
        own = {model: found.get((model, *part), {}) for model in rows}
        # As printed, so that figures which look equal are marked alike.
        means = {model: round(row[metric], 1) for model, row in own.items() if metric in row}
        for model, row in own.items():
            is_best = len(means) > 1 and means.get(model) == max(means.values())
            rows[model].append((Best if is_best else str)(_figure(row, metric)))
    return list(rows.values())


def scores_table(scores: Metrics) -> ReportTable:
    """Tabulate one run's scores, with two decimals as the benchmarks' own scorers print them."""
    metrics = _metric_names(_groups(scores))
    rows = [
        [_part(split, group, True), *(f"{own[name]:.2f}" for name in metrics), _coverage(own)]
        for split, groups in scores.items()
        for group, own in groups.items()
    ]
    return ReportTable("Scores", ["Split", *map(heading, metrics), "Covered"], rows, 1)


def _part(split: str, group: str, is_total_implied: bool) -> str:
    return split if is_total_implied and group == "total" else f"{split}, {group}"


def _model(row: Record) -> str:
    return f"{row['model']}{' †' * row['features_saw_test_videos']}"


def _figure(row: Record, metric: str) -> str:
    values = row.get(metric), row.get(f"{metric}_deviation")
    return " ± ".join(f"{value:.1f}" for value in values if value is not None)


def _coverage(row: Mapping[str, Any]) -> str:
    return f"{row['covered']} of {row['items']}"
