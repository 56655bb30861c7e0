"""Encode the class prompts or the sentences (also shuffled), in the space of one role's features."""

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.events.prompts import class_names, prompt_texts
from momentgraph.extractors.settings import Role
from momentgraph.features.text import embed_texts
from momentgraph.features.text_table import TextTable
from momentgraph.files import read_json
from momentgraph.language.shuffling import with_shuffled
from momentgraph.params.plan import Plan


def run(plan: Plan, role: Role) -> None:
    annotated = read_json(layout.annotations(plan.name), Dataset)
    sentences = (query.sentence for query in annotated.queries)
    texts = prompt_texts(class_names(annotated.clips)) if annotated.clips else with_shuffled(sentences)
    encoder = plan.roles[role].text_encoder
    table = TextTable(texts, embed_texts(texts, encoder)) if encoder else TextTable.empty()
    table.save(layout.text(plan.name, role))
