"""Write the report as one HTML file that needs no network."""

import base64
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from momentgraph.datasets.records import Clip, Dataset, Query
from momentgraph.metrics.grounding import best_iou
from momentgraph.models.catalogue import BLIND_MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.report.audit import audit_tables, clip_audit_table
from momentgraph.report.markup import ReportTable
from momentgraph.report.results import Result, with_failures
from momentgraph.report.tables import heading
from momentgraph.splits.audit import Audit
from momentgraph.splits.records import TRAIN, Splits
from momentgraph.utils.files import read_json
from momentgraph.utils.progress import track
from momentgraph.web.charts import HEIGHT, WIDTH, training_charts
from momentgraph.web.pages import render
from momentgraph.web.thumbnails import strip_cache, thumbnail_strip

THUMBNAILED_VIDEOS = 400  # the worst ones; each adds about 12 kB to the page
SPANS_SHOWN = 3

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
    items, splits = list(_test_items(annotated, runs)), read_json(layout.splits(plan.name), Splits)
    first, _ = next(iter(runs.values()))
    # A row of part of a split is named "split, part". Grounding has so many that they would bury the rest.
    parts = [row for row in scores.rows if plan.task == "grounding" and ", " in row[0]]
    return {
        "name": plan.name,
        "task": plan.task,
        "models": plan.model_names,
        "seeds": plan.seeds,
        "notes": annotated.notes,
        "is_generated": plan.settings.demo is not None,
        "scores": replace(scores, rows=[row for row in scores.rows if row not in parts]),
        "breakdown": replace(scores, rows=parts, notes=()),
        "charts": training_charts(plan.runs, heading(first.selection_metric)),
        "figures": {
            f"{run.model}: {file.stem.replace('_', ' ')}": _data_url("png", file.read_bytes())
            for run in shown
            for file in sorted(run.details.glob("*.png"))
        },
        "audit": _audit(plan, annotated, splits),
        "problems": annotated.problems,
        "browser": {
            "videos": dict(_videos(plan.videos, annotated, items)),
            "cases": items,
            "unseen": _unseen_classes(annotated, splits),
        },
    }


def _unseen_classes(annotated: Dataset, splits: Splits) -> list[str]:
    training = set(splits.members[TRAIN])
    seen = {label for clip in annotated.clips if clip.id in training for label in clip.labels}
    return sorted({label for clip in annotated.clips for label in clip.labels} - seen)


def _audit(plan: Plan, annotated: Dataset, splits: Splits) -> list[ReportTable]:
    """Make the audit's tables. Its blind baselines are the score table's own results."""
    if plan.task != "grounding":
        return [clip_audit_table(annotated, splits)]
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
        return round(score, 1), [_span(own["start"], own["end"], own["label"]) for own in predicted]
    # A query's outcome only tells a hit from a miss; its IoU orders the misses too.
    iou = float(best_iou([predicted["span"]], [item.spans])[0])
    spans = enumerate(predicted["spans"][:SPANS_SHOWN], 1)
    return round(100 * iou, 1), [_span(start, end, str(rank)) for rank, (start, end, _) in spans]


def _span(start: float, end: float, label: str) -> LabelledSpan:
    return round(start, 3), round(end, 3), label


def _videos(folder: Path | None, annotated: Dataset, items: Sequence[Any]) -> Iterator[tuple[str, object]]:
    worst_first = sorted(items, key=lambda item: sum(score for score, _ in item["predictions"].values()))
    cache = strip_cache()
    for rank, name in enumerate(track(dict.fromkeys(item["video"] for item in worst_first), "thumbnails")):
        video = annotated.videos[name]
        entry = {"file": video.file or name, "seconds": video.duration_seconds, "problem": video.problem}
        if folder and not video.problem:
            path = folder / str(video.file)
            strip = thumbnail_strip(folder, video, cache) if rank < THUMBNAILED_VIDEOS else None
            entry |= {"path": path.as_posix(), "url": _url(path), "strip": strip and _data_url("jpeg", strip)}
            entry |= {"bytes": path.stat().st_size if path.is_file() else None}  # to recognise a copy by
        yield name, entry


def _url(path: Path) -> str:
    """Link to a video: relatively where params.yaml's path is, so that the link moves with the workspace."""
    if path.is_absolute():
        return path.as_uri()
    return "./" + quote(Path(os.path.relpath(path, layout.REPORT)).as_posix())


def _data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def page_html(sections: Sequence[Mapping[str, object]], published: Sequence[ReportTable]) -> str:
    return render("report", sections=sections, published=published, chart_size=(WIDTH, HEIGHT))
