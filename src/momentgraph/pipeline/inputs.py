"""Opening a data set's task from the outputs of the earlier stages. None of it loads PyTorch."""

from pathlib import Path

from momentgraph.datasets.records import Dataset
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable, padded
from momentgraph.language.records import Parse
from momentgraph.models.settings import ModelSettings
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.splits.records import Splits
from momentgraph.tasks.base import Task
from momentgraph.tasks.events.task import EventTask
from momentgraph.tasks.grounding.examples import Lexicon, QueryBuilder
from momentgraph.tasks.grounding.task import GroundingTask
from momentgraph.training.folder import Provenance
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json


class Inputs:
    """What the train, evaluate and blind stages read."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.annotated = read_json(layout.annotations(plan.name), Dataset)
        self.splits = read_json(layout.splits(plan.name), Splits)
        self.stores = {name: StreamStore(layout.features(plan.name, name)) for name in plan.roles}
        self.vocabularies = {
            name: own for name, store in self.stores.items() if (own := store.index.vocabulary)
        }
        self.texts = {name: self._text(name) for name in self.stores if name not in self.vocabularies}
        self.task: Task = self._grounding() if plan.task == "grounding" else self._events()

    def provenance(self, model: ModelSettings) -> Provenance:
        """What the inputs of one model were made with."""
        features = {name: store.index.identity for name, store in self.stores.items() if name in model.inputs}
        parts = ("parser", "words") if "words" in model.inputs else ()
        return Provenance(features, {part: self.plan.language_identity(part) for part in parts})

    def _events(self) -> EventTask:
        return EventTask(self.annotated, self.splits, self.stores, self.texts)

    def _grounding(self) -> GroundingTask:
        parses = read_json(layout.parses(self.plan.name), dict[str, Parse])
        lexicon = Lexicon(TextTable.load(layout.words(self.plan.name)), self.vocabularies)
        build = QueryBuilder(parses, lexicon, self.texts["visual"])
        return GroundingTask(self.annotated, self.splits, self.stores, build)

    def _text(self, name: str) -> TextTable:
        """Load a stream's text vectors. Only the user vouches for a pairing, but a width can disprove it."""
        table, width = TextTable.load(layout.text(self.plan.name, name)), self.stores[name].width
        if isinstance(own := self.plan.roles[name], ImportedSettings) and len(own.paths) > 1 and table.texts:
            return TextTable(table.texts, padded(table.vectors, width))
        if (partner := self.plan.roles[name].text) and table.vectors.shape[1] != width:
            raise InputError(
                f"the {name} features are {width} wide, but {partner}'s text is {table.vectors.shape[1]}"
            )
        return table


def input_paths(plan: Plan) -> list[Path]:
    """The earlier outputs that a task may be opened from."""
    whole = layout.annotations, layout.splits, layout.parses, layout.words
    by_stream = [path(plan.name, name) for path in (layout.features, layout.text) for name in plan.roles]
    return [*(path(plan.name) for path in whole), *by_stream]
