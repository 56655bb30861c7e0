"""Scores over seeds, as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean, stdev

from momentgraph.report.remarks import Remarks

Metrics = dict[str, dict[str, dict[str, float]]]  # by split, then by group of items, then by name

HEADINGS = {
    "events": {"acc": "Acc", "seg": "Seg", "eve": "Eve", "avg": "Avg"},
    "grounding": {"r1_0.3": "R@1 0.3", "r1_0.5": "R@1 0.5", "r1_0.7": "R@1 0.7", "miou": "mIoU"},
}


@dataclass(frozen=True)
class Result:
    """One seed of one model."""

    dataset: str
    model: str
    metrics: Metrics
    remarks: Remarks


def markdown_report(task: str, results: Sequence[Result]) -> str:
    sections = [
        _section(task, dataset, [result for result in results if result.dataset == dataset])
        for dataset in dict.fromkeys(result.dataset for result in results)
    ]
    return "\n".join(
        [f"# {task.capitalize()}\n", *(sections or ["This task is turned off in params.yaml.\n"])]
    )


def _section(task: str, dataset: str, results: list[Result]) -> str:
    seeds_by_row: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        model = result.model + " †" * result.remarks.features_saw_test_videos
        for split, groups in result.metrics.items():
            for group, scores in groups.items():
                seeds_by_row[f"{split}, {group}" if task == "events" else split][model].append(scores)
    rows = [
        [_escape(split), _escape(model), *_figures(seeds, HEADINGS[task])]
        for split, models in seeds_by_row.items()
        for model, seeds in models.items()
    ]
    table = _table(["Split", "Model", *HEADINGS[task].values(), "Seeds", "Covered"], rows, text_columns=2)
    notes = [*dict.fromkeys(note for result in results for note in result.remarks.notes)]
    notes.append("Scores are in percent. An item that is not covered counts as a miss.")
    return "\n".join(
        [f"## {_escape(dataset)}", "", *table, "", *(f"- {_escape(note)}" for note in notes), ""]
    )


def _figures(seeds: list[dict[str, float]], names: Iterable[str]) -> list[str]:
    """Each score's mean and deviation over the seeds, then their number, then the coverage."""
    columns = ([scores[name] for scores in seeds] for name in names)
    figures = [f"{mean(c):.1f} ± {stdev(c):.1f}" if len(c) > 1 else f"{c[0]:.1f}" for c in columns]
    return [*figures, str(len(seeds)), f"{seeds[0]['covered']:.0f} of {seeds[0]['items']:.0f}"]


def _table(header: list[str], rows: list[list[str]], text_columns: int) -> list[str]:
    """Aligned, so that it also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width if i < text_columns else "-" * (width - 1) + ":" for i, width in enumerate(widths)]
    pads = [str.ljust] * text_columns + [str.rjust] * (len(header) - text_columns)
    return [
        "| " + " | ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)) + " |"
        for row in (header, rule, *rows)
    ]


def _escape(text: str) -> str:
    """Split names come from users' files. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
