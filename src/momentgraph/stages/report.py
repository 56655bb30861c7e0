"""Write one Markdown table for each task."""

from typing import get_args

from momentgraph import layout
from momentgraph.files import read_json, write_text
from momentgraph.params.plan import Plan
from momentgraph.progress import console
from momentgraph.report.remarks import Remarks
from momentgraph.report.tables import Metrics, Result, markdown_report
from momentgraph.training.settings import Task


def run(plans: list[Plan]) -> None:
    for task in get_args(Task):
        # The plans say what to read: the folder also keeps scores of models that are no longer selected.
        runs = [run for plan in plans if plan.task == task for run in plan.runs]
        results = [
            Result(r.dataset, r.model, read_json(r.metrics, Metrics), read_json(r.remarks, Remarks))
            for r in runs
        ]
        report = markdown_report(task, results)
        write_text(layout.REPORT / f"{task}.md", report)
        if results:
            console.print(report)
