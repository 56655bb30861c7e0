"""Assign the items to training, validation and test, and audit the splits of queries."""

from momentgraph.datasets.records import Dataset
from momentgraph.language.records import Parse
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.audit import audit_splits
from momentgraph.utils.files import read_json, write_json


def run(plan: Plan) -> None:
    annotated = read_json(layout.annotations(plan.name), Dataset)
    parses = read_json(layout.parses(plan.name), dict[str, Parse]) if plan.task == "grounding" else None
    splits = assign_splits(annotated, plan.split, parses)
    write_json(layout.splits(plan.name), splits)
    if parses:
        write_json(layout.audit(plan.name), audit_splits(annotated, splits, parses))
