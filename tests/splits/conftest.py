import pytest
import spacy

from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.language.spacy_models import MEDIUM, model_folder


@pytest.fixture(scope="session")
def parses_of():
    def parse(dataset):
        sentences = [query.sentence for query in dataset.queries]
        return dict(zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True))

    return parse


@pytest.fixture(scope="session")
def plain_docs():
    """Documents by sentence, from spaCy as anyone would load it."""
    pipeline = spacy.load(model_folder(MEDIUM), exclude=["ner"])
    return lambda rows: {doc.text: doc for doc in pipeline.pipe({r[1] for own in rows.values() for r in own})}
