"""Encode the class prompts or the sentences (also shuffled) in one role's space, or each further stream's."""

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
    from momentgraph.tasks.events.examples import prompt_texts

    expand = prompt_texts if plan.task == "events" else with_shuffled
    texts = expand(read_json(layout.texts_to_embed(plan.name), list[str]))
    return TextTable(texts, embed_texts(texts, encoder))
