"""Write the report as one HTML file that needs no network."""

import base64
import csv
import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from momentgraph.datasets.records import Clip, Dataset, Query, Video
from momentgraph.metrics.grounding import best_iou
from momentgraph.models.catalogue import BLIND_MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.layout import Run
from momentgraph.pipeline.plan import Plan
from momentgraph.report.audit import audit_tables, clip_audit_table
from momentgraph.report.markup import ReportTable
from momentgraph.report.results import Result, with_failures
from momentgraph.splits.audit import Audit
from momentgraph.splits.records import Splits
from momentgraph.utils.files import read_json
from momentgraph.utils.progress import track
from momentgraph.web.thumbnails import thumbnail_strip

ASSETS = Path(__file__).with_name("assets")
THUMBNAILED_VIDEOS = 400  # the worst ones; each adds about 12 kB to the page
SPANS_SHOWN = 3
CHART_WIDTH, CHART_HEIGHT = 240, 110

LabelledSpan = tuple[float, float, str]


def read_results(plan: Plan) -> list[Result]:
    """Read the results that the plan names. The folder also keeps those of models no longer selected."""
    blind = read_json(layout.blind_results(plan.name), list[Result]) if plan.task == "grounding" else []
    selected = [read_json(run.result, Result) for run in plan.runs]
    return [result for result in blind if result.model not in plan.model_names] + selected


def gather_section(plan: Plan, scores: ReportTable) -> dict[str, object]:
    """Gather all that the template shows of one data set. Predictions and figures are the first seed's."""
    shown = [run for run in plan.runs if run.seed == plan.seeds[0]]
    runs = {r.model: (read_json(r.result, Result), read_json(r.predictions, dict[str, Any])) for r in shown}
    failed = {video: reason for result, _ in runs.values() for video, reason in result.failed.items()}
    annotated = with_failures(read_json(layout.annotations(plan.name), Dataset), failed)
    items = list(_test_items(annotated, runs))
    # A row of part of a split is named "split, part". Grounding has so many that they would bury the rest.
    parts = [row for row in scores.rows if plan.task == "grounding" and ", " in row[0]]
    return {
        "name": plan.name,
        "task": plan.task,
        "models": plan.model_names,
        "seed": plan.seeds[0],
        "scores": replace(scores, rows=[row for row in scores.rows if row not in parts]),
        "breakdown": replace(scores, rows=parts, notes=()),
        "charts": list(_charts(plan.runs)),
        "figures": {
            f"{run.model}: {file.stem.replace('_', ' ')}": _data_url("png", file.read_bytes())
            for run in shown
            for file in sorted(run.details.glob("*.png"))
        },
        "audit": _audit(plan, annotated),
        "problems": annotated.problems,
        "browser": {"videos": dict(_videos(plan.videos, annotated, items)), "cases": items},
    }


def _audit(plan: Plan, annotated: Dataset) -> list[ReportTable]:
    """Make the audit's tables. Its blind baselines are the score table's own results."""
    if plan.task != "grounding":
        return [clip_audit_table(annotated, read_json(layout.splits(plan.name), Splits))]
    blind = {
        result.model: {split: groups["total"] for split, groups in result.metrics.items()}
        for result in read_results(plan)
        if result.model in BLIND_MODELS
    }
    return audit_tables(replace(read_json(layout.audit(plan.name), Audit), blind=blind))


def _test_items(annotated: Dataset, runs: Mapping[str, tuple[Result, Any]]) -> Iterator[dict[str, Any]]:
    """Yield each test item with its true spans, from each model's result and predictions."""
    items = {item.id: item for item in annotated.items}
    for split, outcomes in next(iter(runs.values()))[0].outcomes.items():
        for name, outcome in outcomes.items():
            item, tags = items[name], [group for group in outcome.groups if group != "total"]
            if isinstance(item, Query):
                text, truth = item.sentence, [_span(*span, "") for span in item.spans]
            else:
                text, tags = ", ".join(item.labels) or "no event", [*item.labels, *tags]
                truth = [_span(*event.span, event.label) for event in item.events]
            predictions = {
                model: _prediction(item, predicted[split].get(name), result.outcomes[split][name].score)
                for model, (result, predicted) in runs.items()
            }
            entry = {"video": item.video, "text": text, "split": split, "tags": tags}
            yield entry | {"truth": truth, "predictions": predictions}


def _prediction(item: Query | Clip, predicted: Any, score: float) -> tuple[float, list[LabelledSpan]]:
    """Return a model's score on one item, from 0 to 100, and its spans."""
    if predicted is None:
        return 0, []
    if isinstance(item, Clip):
        return round(score, 1), [_span(**event) for event in predicted]
    # A query's outcome only tells a hit from a miss; its IoU orders the misses too.
    iou = float(best_iou([predicted["span"]], [item.spans])[0])
    spans = enumerate(predicted["spans"][:SPANS_SHOWN], 1)
    return round(100 * iou, 1), [_span(start, end, str(rank)) for rank, (start, end, _) in spans]


def _span(start: float, end: float, label: str) -> LabelledSpan:
    return round(start, 2), round(end, 2), label


def _charts(runs: Iterable[Run]) -> Iterator[dict[str, object]]:
    """Yield a chart of each quantity that DVCLive logged, the validation score first."""
    curves: dict[str, dict[Run, list[float]]] = defaultdict(dict)
    for run in runs:
        for file in sorted(run.curves.rglob("*.tsv")):
            _, *rows = csv.reader(file.read_text(encoding="utf-8").splitlines(), delimiter="\t")
            if len(values := [float(row[-1]) for row in rows]) > 1 and all(map(math.isfinite, values)):
                curves[file.stem][run] = values
    for name in sorted(curves, key=lambda name: (name != "validation", name)):
        own, lines = curves[name], dict[Run, str]()
        low, high, epochs = (
            min(map(min, own.values())),
            max(map(max, own.values())),
            max(map(len, own.values())),
        )
        for run, values in own.items():
            shares = enumerate((value - low) / (high - low) if high > low else 0.5 for value in values)
            points = (f"{CHART_WIDTH * x / (epochs - 1):.1f},{CHART_HEIGHT * (1 - y):.1f}" for x, y in shares)
            lines[run] = " ".join(points)
        yield {"name": name.replace("_", " "), "low": low, "high": high, "epochs": epochs, "lines": lines}


def _videos(folder: Path | None, annotated: Dataset, items: Sequence[Any]) -> Iterator[tuple[str, object]]:
    worst_first = sorted(items, key=lambda item: sum(score for score, _ in item["predictions"].values()))
    for rank, name in enumerate(track(dict.fromkeys(item["video"] for item in worst_first), "thumbnails")):
        video, url, strip = annotated.videos[name], None, None
        if folder and not video.problem:
            url = _video_url(folder, video)
            strip = thumbnail_strip(folder, video) if rank < THUMBNAILED_VIDEOS else None
        entry = {"file": video.file or name, "seconds": video.duration_seconds, "problem": video.problem}
        yield name, entry | {"url": url, "strip": strip and _data_url("jpeg", strip)}


def _video_url(folder: Path, video: Video) -> str:
    """Link to a video: relatively where params.yaml's path is, so that the link moves with the workspace."""
    path = folder / str(video.file)
    if path.is_absolute():
        return path.as_uri()
    return "./" + quote(Path(os.path.relpath(path, layout.REPORT)).as_posix())


def _data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def page_html(sections: Sequence[Mapping[str, object]], published: Sequence[ReportTable]) -> str:
    template, style, script = ((ASSETS / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.from_string(template).render(
        sections=sections,
        published=published,
        chart_size=(CHART_WIDTH, CHART_HEIGHT),
        style=style,
        script=script,
        # The page's policy lets this one script run, and lets nothing load from a network.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
