"""Encode the class prompts or the sentences (also shuffled) in one role's space, or each further stream's."""

from momentgraph.datasets.records import Dataset
from momentgraph.extractors.settings import ModelSource
from momentgraph.features.stream import TextTable
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.files import read_json


def run(plan: Plan, group: str) -> None:
    # DVC needs an output even where nothing is in use.
    for name in plan.streams_in(group) or [group]:
        encoder = plan.roles[name].text_encoder if name in plan.roles else None
        (_embed(plan, encoder) if encoder else TextTable.empty()).save(layout.text(plan.name, name))


def _embed(plan: Plan, encoder: ModelSource) -> TextTable:
    from momentgraph.features.text import embed_texts
    from momentgraph.language.shuffling import with_shuffled
    from momentgraph.tasks.events.examples import class_names, prompt_texts

    annotated = read_json(layout.annotations(plan.name), Dataset)
    sentences = (query.sentence for query in annotated.queries)
    texts = prompt_texts(class_names(annotated.clips)) if annotated.clips else with_shuffled(sentences)
    return TextTable(texts, embed_texts(texts, encoder))
