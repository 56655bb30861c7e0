"""spaCy's `md` pipeline, set up for speed. It gives the tags and trees that the default set-up gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import cast

import numpy as np
import spacy
from spacy.language import Language
from spacy.pipeline import Lemmatizer
from spacy.tokens import Doc
from thinc.api import NumpyOps
from thinc.types import Ints2d

from momentgraph.language.frames import lowered, read_frames, words_of
from momentgraph.language.pairs import Dictionary, in_dictionary, read_pairs
from momentgraph.language.records import Parse
from momentgraph.language.spacy_models import MEDIUM, model_folder

# The rules that read two tokens begin with one of these words, or with the "there" of "there is".
CONTEXT_WORDS = {"ai", "c'm", "gon", "got", "let", "y", "y'"}
CONTEXT_LABEL = "expl"
INPUTS: list[int | str] = ["ORTH", "TAG", "DEP"]
OUTPUTS: list[int | str] = ["POS", "MORPH", "LEMMA"]
RULES = ["attribute_ruler", "lemmatizer"]
BATCH_SENTENCES = 64  # small enough for the activations to stay in the processor's cache


class WordRules:
    """Apply spaCy's tag and lemma rules once for each distinct word, where its context cannot matter."""

    def __init__(self, rules: Sequence[Callable[[Doc], Doc]]) -> None:
        self._rules = rules
        self._results: dict[tuple[int, ...], list[int] | None] = {}  # None where the context matters

    def __call__(self, doc: Doc) -> Doc:
        results = []
        for inputs in map(tuple, doc.to_array(INPUTS).tolist()):
            if inputs not in self._results:
                self._results[inputs] = self._apply_to_word(doc, *inputs)
            results.append(self._results[inputs])
        if None in results:
            return self._apply(doc)
        return doc.from_array(OUTPUTS, cast(Ints2d, np.array(results, dtype=np.uint64)))

    def _apply_to_word(self, doc: Doc, spelling: int, tag: int, label: int) -> list[int] | None:
        alone = Doc(doc.vocab, words=[doc.vocab.strings[spelling]])
        word = alone[0]
        word.tag, word.dep = tag, label
        # White space is left to the rules too, since they change its tag and label.
        if word.lower_ in CONTEXT_WORDS or word.dep_ == CONTEXT_LABEL or word.is_space:
            return None
        return self._apply(alone).to_array(OUTPUTS)[0].tolist()

    def _apply(self, doc: Doc) -> Doc:
        for rule in self._rules:
            doc = rule(doc)
        return doc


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
