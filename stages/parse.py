"""Parse each distinct sentence."""

from momentgraph.datasets.records import Dataset
from momentgraph.language.parsing import parse_sentences
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.files import read_json, write_json


def run(plan: Plan) -> None:
    sentences = sorted(
        {query.sentence for query in read_json(layout.annotations(plan.name), Dataset).queries}
    )
    write_json(
        layout.parses(plan.name), dict(zip(sentences, parse_sentences(sentences, plan.parser), strict=True))
    )
