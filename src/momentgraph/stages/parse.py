"""Parse each distinct sentence."""

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.files import read_json, write_json
from momentgraph.language.parsing import parse_sentences
from momentgraph.params import Params


def run(params: Params, dataset: str) -> None:
    sentences = sorted({query.sentence for query in read_json(layout.annotations(dataset), Dataset).queries})
    write_json(
        layout.parses(dataset), dict(zip(sentences, parse_sentences(sentences, params.parser), strict=True))
    )
