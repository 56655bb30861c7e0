"""Write each task's tables, as Markdown, LaTeX and CSV, and the page."""

from typing import get_args

from momentgraph.models.settings import TaskName
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.report.markup import ReportTable, csv_text, latex, markdown
from momentgraph.report.published import published_records, published_table
from momentgraph.report.tables import USUAL_METRICS, DatasetTables, tabulate
from momentgraph.utils.files import write_text
from momentgraph.utils.progress import console
from momentgraph.web.report_page import gather_section, page_html, read_results


def run(plans: list[Plan]) -> None:
    sections, published = [], list[ReportTable]()
    for task in get_args(TaskName):
        own = [plan for plan in plans if plan.task == task and plan.runs]
        measured = [
            tabulate(task, p.name, read_results(p), p.compare_with, p.preset.metrics or USUAL_METRICS[task])
            for p in own
        ]
        benchmarks = dict.fromkeys(plan.benchmark for plan in own if plan.benchmark)
        quoted = [records for name in benchmarks if (records := published_records(task, name))]
        _write_tables(task, measured, quoted)
        for plan, tables in zip(own, measured, strict=True):
            sections.append(gather_section(plan, tables.full) | {"summary": tables.paper})
        published += [published_table(task, records) for records in quoted]
    write_text(layout.PAGE, page_html(sections, published))
    console.print(f"Open {layout.PAGE} in a browser.")


def _write_tables(task: TaskName, measured: list[DatasetTables], quoted: list[list[dict[str, str]]]) -> None:
    heading, folder = f"# {task.capitalize()}\n", layout.REPORT
    if not measured:
        write_text(folder / f"{task}.md", f"{heading}\nThis task is turned off in params.yaml.\n")
        return
    published = [published_table(task, records) for records in quoted]
    for_reading = [table for own in measured for table in (own.paper, own.full)]
    for_print = [table for own in measured for table in (own.paper, own.totals, own.breakdown) if table]
    write_text(folder / f"{task}.md", "\n".join([heading, *map(markdown, for_reading + published)]))
    write_text(folder / f"{task}.tex", "\n".join(map(latex, for_print + published)))
    write_text(folder / f"{task}.csv", csv_text([record for own in measured for record in own.records]))
    write_text(folder / f"{task}-published.csv", csv_text([row for records in quoted for row in records]))
    console.print("\n".join([heading, *(markdown(own.paper) for own in measured)]))
