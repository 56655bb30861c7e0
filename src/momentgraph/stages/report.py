"""Write one Markdown table for each task."""

from momentgraph import layout
from momentgraph.files import read_json, write_text
from momentgraph.params import Params
from momentgraph.progress import console
from momentgraph.report.tables import Metrics, Result, markdown_report


def run(params: Params) -> None:
    for task, selection in params.selections.items():
        # The parameters say what to read: the folder also keeps scores of models that are no longer selected.
        results = [
            Result(run.dataset, run.model, read_json(run.metrics, Metrics), read_json(run.notes, list[str]))
            for dataset in selection.datasets
            for run in params.runs(dataset)
        ]
        report = markdown_report(task, results)
        write_text(layout.REPORT / f"{task}.md", report)
        if results:
            console.print(report)
