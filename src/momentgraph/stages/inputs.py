"""What the train and evaluate stages both read."""

from importlib import import_module
from typing import NamedTuple

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.features.store import StreamStore
from momentgraph.files import read_json
from momentgraph.params import Params
from momentgraph.splits.records import Splits
from momentgraph.training.folder import Provenance
from momentgraph.training.task import Task


class Inputs(NamedTuple):
    annotated: Dataset
    splits: Splits
    task: Task
    provenance: Provenance


def open_inputs(params: Params, run: layout.Run) -> Inputs:
    dataset, inputs = run.dataset, params.model(run.model).inputs
    annotated, splits = (
        read_json(layout.annotations(dataset), Dataset),
        read_json(layout.splits(dataset), Splits),
    )
    stores = {role: StreamStore(layout.features(dataset, role)) for role in params.roles(dataset)}
    # Imported by name, so that one task's code is no part of the other's stamps.
    opener = import_module(f"momentgraph.stages.{params.task(dataset)}_inputs")
    provenance = Provenance(
        {role: store.index.identity for role, store in stores.items() if role in inputs},
        params.language_identity() if "words" in inputs else {},
    )
    return Inputs(annotated, splits, opener.open_task(dataset, annotated, splits, stores), provenance)
