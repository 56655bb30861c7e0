"""The report as one HTML file that needs no network."""

import base64
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from momentgraph.datasets.records import Dataset, Video
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.report.audit import audit_tables, clip_audit_table
from momentgraph.report.markup import Table
from momentgraph.report.results import Result, with_failures
from momentgraph.splits.audit import Audit
from momentgraph.splits.records import Splits
from momentgraph.utils.files import read_json
from momentgraph.utils.progress import track
from momentgraph.web import charts
from momentgraph.web.cases import Case, list_cases
from momentgraph.web.charts import Chart, read_charts
from momentgraph.web.thumbnails import thumbnail_strip

ASSETS = Path(__file__).with_name("assets")


THUMBNAILED_VIDEOS = 400  # the worst ones; each adds about 12 kB to the page


@dataclass(frozen=True)
class Section:
    name: str
    task: str
    models: tuple[str, ...]
    seed: int  # the one that the browser shows
    scores: Table
    breakdown: Table
    charts: list[Chart]
    figures: dict[str, str]  # data URLs by caption
    audit: list[Table]
    problems: tuple[str, ...]
    browser: dict[str, object]  # what the page's script reads


def gather_section(plan: Plan, scores: Table) -> Section:
    shown = [run for run in plan.runs if run.seed == plan.seeds[0]]
    runs = {r.model: (read_json(r.result, Result), read_json(r.predictions, dict[str, Any])) for r in shown}
    failed = {video: reason for result, _ in runs.values() for video, reason in result.failed.items()}
    annotated = with_failures(read_json(layout.annotations(plan.name), Dataset), failed)
    cases = list_cases(annotated, runs)
    figures = {
        f"{run.model}: {file.stem.replace('_', ' ')}": _data_url("png", file.read_bytes())
        for run in shown
        for file in sorted(run.details.glob("*.png"))
    }
    # A row of part of a split is named "split, part". Grounding has so many that they would bury the rest.
    parts = [row for row in scores.rows if plan.task == "grounding" and ", " in row[0]]
    return Section(
        name=plan.name,
        task=plan.task,
        models=plan.model_names,
        seed=plan.seeds[0],
        scores=replace(scores, rows=[row for row in scores.rows if row not in parts]),
        breakdown=replace(scores, rows=parts, notes=()),
        charts=read_charts(plan.runs),
        figures=figures,
        audit=_audit(plan, annotated),
        problems=annotated.problems,
        browser={"videos": _videos(plan.videos, annotated, cases), "cases": cases},
    )


def _audit(plan: Plan, annotated: Dataset) -> list[Table]:
    if plan.task == "grounding":
        return audit_tables(read_json(layout.audit(plan.name), Audit))
    return [clip_audit_table(annotated, read_json(layout.splits(plan.name), Splits))]


def _videos(folder: Path | None, annotated: Dataset, cases: list[Case]) -> dict[str, object]:
    worst_first = dict.fromkeys(case.video for case in sorted(cases, key=lambda case: case.total_score))
    entries: dict[str, object] = {}
    for rank, name in enumerate(track(worst_first, "thumbnails")):
        video = annotated.videos[name]
        is_readable = folder is not None and not video.problem
        strip = (
            thumbnail_strip(folder, video) if folder and is_readable and rank < THUMBNAILED_VIDEOS else None
        )
        entries[name] = {
            "file": video.file or name,
            "seconds": video.duration_seconds,
            "problem": video.problem,
            "url": _video_url(folder, video) if folder and is_readable else None,
            "strip": strip and _data_url("jpeg", strip),
        }
    return entries


def _video_url(folder: Path, video: Video) -> str:
    """Relative where params.yaml's path is, so that the link moves with the workspace."""
    path = folder / str(video.file)
    if path.is_absolute():
        return path.as_uri()
    return "./" + quote(Path(os.path.relpath(path, layout.REPORT)).as_posix())


def _data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def page_html(sections: Sequence[Section], published: Sequence[Table]) -> str:
    template, style, script = (_read(ASSETS / f"page.{suffix}") for suffix in ("html", "css", "js"))
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.from_string(template).render(
        sections=sections,
        published=published,
        chart_size=(charts.WIDTH, charts.HEIGHT),
        style=style,
        script=script,
        # The page's policy lets this one script run, and lets nothing load from a network.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
