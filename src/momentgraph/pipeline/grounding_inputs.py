"""The grounding task, from the outputs of the earlier stages."""

from momentgraph.datasets.records import Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.language.records import Parse
from momentgraph.pipeline import layout
from momentgraph.splits.records import Splits
from momentgraph.tasks.grounding.task import GroundingTask
from momentgraph.utils.files import read_json


def open_task(
    dataset: str, annotated: Dataset, splits: Splits, stores: dict[str, StreamStore]
) -> GroundingTask:
    parses = read_json(layout.parses(dataset), dict[str, Parse])
    words, sentences = TextTable.load(layout.words(dataset)), TextTable.load(layout.text(dataset, "visual"))
    vocabularies = {role: names for role, store in stores.items() if (names := store.index.vocabulary)}
    return GroundingTask(annotated, splits, stores, vocabularies, parses, words, sentences)
