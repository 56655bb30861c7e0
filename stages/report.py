"""Write each task's tables, as Markdown, LaTeX and CSV, and the page."""

from dataclasses import replace
from typing import get_args

from momentgraph.models.settings import TaskName
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.report.markup import Table, csv_text, latex, markdown
from momentgraph.report.published import published_records, published_table
from momentgraph.report.results import Result
from momentgraph.report.tables import score_record, score_table, summarise
from momentgraph.utils.files import read_json, write_text
from momentgraph.utils.progress import console
from momentgraph.web.report_page import Section, gather_section, page_html


def run(plans: list[Plan]) -> None:
    sections, published = list[Section](), list[Table]()
    for task in get_args(TaskName):
        own = [plan for plan in plans if plan.task == task and plan.runs]
        sections += map(gather_section, own, _write_tables(task, own))
        if any(plan.settings.preset for plan in own):
            published.append(replace(published_table(task), title=f"Published figures for {task}"))
    write_text(layout.PAGE, page_html(sections, published))
    console.print(f"Open {layout.PAGE} in a browser.")


def _write_tables(task: TaskName, plans: list[Plan]) -> list[Table]:
    """Returns the measured ones."""
    heading, folder = f"# {task.capitalize()}\n", layout.REPORT
    if not plans:
        write_text(folder / f"{task}.md", f"{heading}\nThis task is turned off in params.yaml.\n")
        return []
    measured, records = [], []
    for plan in plans:
        rows = summarise(_results(plan), plan.compare_with)
        measured.append(score_table(task, plan.name, rows, plan.compare_with))
        records += [score_record(plan.name, row, plan.compare_with) for row in rows]
    tables = [*measured, published_table(task)]
    write_text(folder / f"{task}.md", "\n".join([heading, *map(markdown, tables)]))
    write_text(folder / f"{task}.tex", "\n".join(map(latex, tables)))
    write_text(folder / f"{task}.csv", csv_text(records))
    write_text(folder / f"{task}-published.csv", csv_text(published_records(task)))
    console.print("\n".join([heading, *map(markdown, measured)]))
    return measured


def _results(plan: Plan) -> list[Result]:
    # The plan says what to read: the folder also keeps scores of models that are no longer selected.
    blind = read_json(layout.blind_results(plan.name), list[Result]) if plan.task == "grounding" else []
    selected = [read_json(run.result, Result) for run in plan.runs]
    return [result for result in blind if result.model not in plan.model_names] + selected
