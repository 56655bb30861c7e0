"""spaCy's `md` pipeline, set up for speed. It gives the tags and trees that the default set-up gives."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import cast

import spacy
from spacy.language import Language
from spacy.pipeline import Lemmatizer
from spacy.tokens import Doc
from thinc.api import NumpyOps

from momentgraph.language.frames import lowered, read_frames, words_of
from momentgraph.language.pairs import Dictionary, in_dictionary, read_pairs
from momentgraph.language.records import Parse
from momentgraph.language.spacy_models import MEDIUM, model_folder
from momentgraph.language.word_rules import WordRules

RULES = ["attribute_ruler", "lemmatizer"]
BATCH_SENTENCES = 64  # small enough for the activations to stay in the processor's cache


def analyse(sentences: Iterable[str]) -> Iterator[Doc]:
    pipeline = _pipeline()
    rules = WordRules([pipeline.get_pipe(name) for name in RULES])
    return map(rules, pipeline.pipe(sentences, batch_size=BATCH_SENTENCES, disable=RULES))


def read_tree(doc: Doc) -> Parse:
    words, dictionary = words_of(doc), _dictionary()
    return Parse(
        words=lowered(words),
        frames=tuple(read_frames(doc)),
        lemmas=tuple(word.lemma_.lower() for word in words),
        tags=tuple(word.pos_ for word in words),
        content=tuple(position for position, word in enumerate(words) if in_dictionary(word, dictionary)),
        pairs=tuple(dict.fromkeys(read_pairs(doc, dictionary))),
    )


@cache
def _pipeline() -> Language:
    pipeline = spacy.load(model_folder(MEDIUM), exclude=["ner", "senter"])
    # NumPy's matrix product is about three times as fast as the BLIS build that spaCy brings.
    numpy_products = NumpyOps(use_blis=False)
    for _, component in pipeline.pipeline:
        if model := getattr(component, "model", None):
            for layer in model.walk():
                layer.ops = numpy_products
    return pipeline


@cache
def _dictionary() -> Dictionary:
    """WordNet's lemmas, which the lemmatizer carries."""
    index = cast(Lemmatizer, _pipeline().get_pipe("lemmatizer")).lookups.get_table("lemma_index")
    return {tag: frozenset(index[tag.lower()]) for tag in ("NOUN", "VERB", "ADJ", "ADV")}
