"""The events task, from the outputs of the earlier stages."""

from momentgraph.datasets.records import Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.pipeline import layout
from momentgraph.splits.records import Splits
from momentgraph.tasks.events.task import EventTask


def open_task(dataset: str, annotated: Dataset, splits: Splits, stores: dict[str, StreamStore]) -> EventTask:
    return EventTask(
        annotated, splits, stores, {role: TextTable.load(layout.text(dataset, role)) for role in stores}
    )
