"""The events task, from the outputs of the earlier stages."""

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.events.task import EventTask
from momentgraph.features.store import StreamStore
from momentgraph.features.text_table import TextTable
from momentgraph.splits.records import Splits


def open_task(dataset: str, annotated: Dataset, splits: Splits, stores: dict[str, StreamStore]) -> EventTask:
    return EventTask(
        annotated, splits, stores, {role: TextTable.load(layout.text(dataset, role)) for role in stores}
    )
