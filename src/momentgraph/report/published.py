"""The figures that papers print. They stand apart from the measured ones, beside their own benchmark."""

import csv
from pathlib import Path

from momentgraph.report.markup import ReportTable
from momentgraph.report.tables import heading

QUOTED = Path(__file__).with_name("quoted")
TEXT_COLUMNS = {"split": "Split", "method": "Method", "model": "Model here", "source": "Source"}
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


def published_records(task: str, preset: str) -> list[dict[str, str]]:
    """Read the figures that are quoted for a preset's benchmark, if there are any."""
    with (QUOTED / f"{task}.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["benchmark"].lower() == preset]


def published_table(task: str, records: list[dict[str, str]]) -> ReportTable:
    metrics = [name for name in records[0] if name not in ("benchmark", *TEXT_COLUMNS)]
    header = [*TEXT_COLUMNS.values(), *map(heading, metrics)]
    sources = {source: f"[{n}]" for n, source in enumerate(dict.fromkeys(r["source"] for r in records), 1)}
    rows = [
        [r["split"], r["method"], r["model"], sources[r["source"]], *(r[name] for name in metrics)]
        for r in records
    ]
    notes = [*CAVEATS[task], " ".join(f"{mark} {source}." for source, mark in sources.items())]
    title = f"Published figures for {records[0]['benchmark']}"
    return ReportTable(title, header, rows, len(TEXT_COLUMNS), notes)
