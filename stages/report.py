"""Write each task's tables, as Markdown, LaTeX and CSV, and the page."""

from dataclasses import replace
from typing import get_args

from momentgraph.models.settings import TaskName
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.report.markup import ReportTable, csv_text, latex, markdown
from momentgraph.report.tables import published_records, published_table, tabulate
from momentgraph.utils.files import write_text
from momentgraph.utils.progress import console
from momentgraph.web.report_page import gather_section, page_html, read_results


def run(plans: list[Plan]) -> None:
    sections, published = list[dict[str, object]](), list[ReportTable]()
    for task in get_args(TaskName):
        own = [plan for plan in plans if plan.task == task and plan.runs]
        sections += map(gather_section, own, _write_tables(task, own))
        if any(plan.settings.preset for plan in own):
            published.append(replace(published_table(task), title=f"Published figures for {task}"))
    write_text(layout.PAGE, page_html(sections, published))
    console.print(f"Open {layout.PAGE} in a browser.")


def _write_tables(task: TaskName, plans: list[Plan]) -> list[ReportTable]:
    """Write one task's files, and return its measured tables."""
    heading, folder = f"# {task.capitalize()}\n", layout.REPORT
    if not plans:
        write_text(folder / f"{task}.md", f"{heading}\nThis task is turned off in params.yaml.\n")
        return []
    measured, records = [], []
    for plan in plans:
        own, table = tabulate(task, plan.name, read_results(plan), plan.compare_with)
        measured.append(table)
        records += own
    tables = [*measured, published_table(task)]
    write_text(folder / f"{task}.md", "\n".join([heading, *map(markdown, tables)]))
    write_text(folder / f"{task}.tex", "\n".join(map(latex, tables)))
    write_text(folder / f"{task}.csv", csv_text(records))
    write_text(folder / f"{task}-published.csv", csv_text(published_records(task)))
    console.print("\n".join([heading, *map(markdown, measured)]))
    return measured
