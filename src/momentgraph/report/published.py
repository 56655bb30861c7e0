"""The figures that papers print. They are quoted, never mixed with measured ones."""

import csv
from pathlib import Path

from momentgraph.report.markup import Table
from momentgraph.report.tables import HEADINGS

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


def published_records(task: str) -> list[dict[str, str]]:
    with (PUBLISHED / f"{task}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published_table(task: str) -> Table:
    records = published_records(task)
    names = [name for name in HEADINGS[task] if name in records[0]]
    header = ["Split", "Method", "Model here", "Source", *(HEADINGS[task][name] for name in names)]
    columns = ["method", "model", "source", *names]
    rows = [[f"{r['benchmark']}, {r['split']}", *(r[name] for name in columns)] for r in records]
    return Table("Published figures", header, rows, text_columns=4, notes=CAVEATS[task])
