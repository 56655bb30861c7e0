"""The grounding task, from the outputs of the earlier stages."""

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.text_table import TextTable
from momentgraph.files import read_json
from momentgraph.grounding.task import GroundingTask
from momentgraph.language.records import Parse
from momentgraph.splits.records import Splits


def open_task(
    dataset: str, annotated: Dataset, splits: Splits, stores: dict[str, StreamStore]
) -> GroundingTask:
    parses = read_json(layout.parses(dataset), dict[str, Parse])
    words, sentences = TextTable.load(layout.words(dataset)), TextTable.load(layout.text(dataset, "visual"))
    vocabularies = {role: names for role, store in stores.items() if (names := store.index.vocabulary)}
    return GroundingTask(annotated, splits, stores, vocabularies, parses, words, sentences)
