"""Look up a vector for every word of the queries and of the detectors' labels, if a model reads words."""

import numpy as np
from numpy.typing import NDArray

from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.language.records import Parse
from momentgraph.language.vectors import word_vectors
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.tasks.grounding.examples import needed_words
from momentgraph.utils.files import read_json


def run(plan: Plan) -> None:
    table = TextTable.empty()
    if "words" in plan.inputs:
        stores = [StreamStore(layout.features(plan.name, role)) for role in plan.roles if role != "visual"]
        labels = [label for store in stores for label in store.index.vocabulary or ()]
        words = needed_words(read_json(layout.parses(plan.name), dict[str, Parse]).values(), labels)
        table = TextTable(words, _vectors(plan, words))
    table.save(layout.words(plan.name))


def _vectors(plan: Plan, words: list[str]) -> NDArray[np.float32]:
    if plan.word_vectors.encoder and (encoder := plan.extractor(plan.word_vectors.encoder).text_encoder):
        from momentgraph.features.text import embed_texts

        return embed_texts(words, encoder)
    return word_vectors(words, plan.word_vectors)
