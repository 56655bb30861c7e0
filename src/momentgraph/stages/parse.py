"""Parse each distinct sentence."""

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.files import read_json, write_json
from momentgraph.language.parsing import parse_sentences
from momentgraph.params.plan import Plan


def run(plan: Plan) -> None:
    sentences = sorted(
        {query.sentence for query in read_json(layout.annotations(plan.name), Dataset).queries}
    )
    write_json(
        layout.parses(plan.name), dict(zip(sentences, parse_sentences(sentences, plan.parser), strict=True))
    )
