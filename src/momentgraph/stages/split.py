"""Assign the items to training, validation and test, and audit the splits of queries."""

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.files import read_json, write_json
from momentgraph.language.records import Parse
from momentgraph.params import Params
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.audit import audit_splits


def run(params: Params, dataset: str) -> None:
    annotated = read_json(layout.annotations(dataset), Dataset)
    parses = (
        read_json(layout.parses(dataset), dict[str, Parse]) if params.task(dataset) == "grounding" else None
    )
    splits = assign_splits(annotated, params.datasets[dataset].split, parses)
    write_json(layout.splits(dataset), splits)
    if parses:
        write_json(layout.audit(dataset), audit_splits(annotated, splits, parses))
