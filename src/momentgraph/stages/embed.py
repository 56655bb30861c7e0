"""Encode the class prompts or the sentences, in the space of one role's features."""

import numpy as np

from momentgraph import layout
from momentgraph.datasets.records import Dataset
from momentgraph.events.prompts import prompt_texts
from momentgraph.extractors.settings import Role
from momentgraph.features.text import embed_texts
from momentgraph.features.text_table import TextTable
from momentgraph.files import read_json
from momentgraph.params import Params


def run(params: Params, dataset: str, role: Role) -> None:
    annotated = read_json(layout.annotations(dataset), Dataset)
    texts = (
        prompt_texts(annotated.clips) if annotated.clips else sorted({q.sentence for q in annotated.queries})
    )
    encoder = params.roles(dataset)[role].text_encoder
    table = (
        TextTable(texts, embed_texts(texts, encoder))
        if encoder
        else TextTable([], np.empty((0, 0), np.float32))
    )
    table.save(layout.text(dataset, role))
