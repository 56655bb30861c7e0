"""Look up a vector for every word of the queries and of the detectors' labels."""

from momentgraph import layout
from momentgraph.features.store import StreamStore
from momentgraph.features.text_table import TextTable
from momentgraph.files import read_json
from momentgraph.grounding.examples import needed_words
from momentgraph.language.records import Parse
from momentgraph.language.vectors import word_vectors
from momentgraph.params import Params


def run(params: Params, dataset: str) -> None:
    stores = [
        StreamStore(layout.features(dataset, role)) for role in params.roles(dataset) if role != "visual"
    ]
    labels = [label for store in stores for label in store.index.vocabulary or ()]
    words = needed_words(read_json(layout.parses(dataset), dict[str, Parse]).values(), labels)
    if params.word_vectors.encoder:
        from momentgraph.features.text import embed_texts

        vectors = embed_texts(words, params.extractor(params.word_vectors.encoder))
    else:
        vectors = word_vectors(words, params.word_vectors)
    TextTable(words, vectors).save(layout.words(dataset))
