"""Encode the class prompts or the sentences (also shuffled), in the space of one role's features."""

from momentgraph.datasets.records import Dataset
from momentgraph.extractors.settings import Role
from momentgraph.features.stream import TextTable
from momentgraph.features.text import embed_texts
from momentgraph.language.shuffling import with_shuffled
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.tasks.events.examples import class_names, prompt_texts
from momentgraph.utils.files import read_json


def run(plan: Plan, role: Role) -> None:
    annotated = read_json(layout.annotations(plan.name), Dataset)
    sentences = (query.sentence for query in annotated.queries)
    texts = prompt_texts(class_names(annotated.clips)) if annotated.clips else with_shuffled(sentences)
    encoder = plan.roles[role].text_encoder
    table = TextTable(texts, embed_texts(texts, encoder)) if encoder else TextTable.empty()
    table.save(layout.text(plan.name, role))
