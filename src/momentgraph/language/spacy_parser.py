"""Parse with spaCy's `md` pipeline, set up for speed, and read the pairs of words off its trees.

It gives the tags and trees that the default set-up gives.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from typing import cast

import numpy as np
import spacy
from spacy.language import Language
from spacy.pipeline import Lemmatizer
from spacy.tokens import Doc, Token
from thinc.api import NumpyOps
from thinc.types import Ints2d

from momentgraph.language.frames import lowered, read_frames, words_of
from momentgraph.language.records import Pair, Parse
from momentgraph.language.spacy_models import MEDIUM, model_folder

# The rules that read two tokens begin with one of these words, or with the "there" of "there is".
CONTEXT_WORDS = {"ai", "c'm", "gon", "got", "let", "y", "y'"}
CONTEXT_LABEL = "expl"
INPUTS: list[int | str] = ["ORTH", "TAG", "DEP"]
OUTPUTS: list[int | str] = ["POS", "MORPH", "LEMMA"]
RULES = ["attribute_ruler", "lemmatizer"]
BATCH_SENTENCES = 64  # small enough for the activations to stay in the processor's cache

Dictionary = Mapping[str, Set[str]]  # lemmas by part of speech

# A parser's mistakes are rare pairs, and rare pairs are what a compositional split holds out. So only a
# `clear` pair may make a query novel, while every pair counts as evidence that something was seen.
HEAD_FIRST = {"dobj", "advmod", "prt", "pobj", "nsubjpass"}
HEAD_SECOND = {"amod", "compound"}
EXPECTED_TAGS = {
    "dobj": "VERB NOUN",
    "amod": "ADJ NOUN",
    "compound": "NOUN NOUN",
    "advmod": "VERB ADV",
    "prt": "VERB ADP",
    "pobj": "ADP NOUN",
}
DIRECTIONS = {"around", "away", "back", "down", "forward", "inside", "off", "out", "outside", "over", "up"}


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


def read_pairs(doc: Doc, dictionary: Dictionary) -> Iterator[Pair]:
    for token in doc:
        relation = token.dep_
        if relation in HEAD_FIRST or (relation == "prep" and token.head.pos_ in ("VERB", "AUX")):
            first, second = token.head, token
        elif relation in HEAD_SECOND:
            first, second = token, token.head
        else:
            continue
        tags = f"{first.pos_} {second.pos_}"
        clear = tags == EXPECTED_TAGS.get(relation) and _is_clear(relation, first, second, dictionary)
        yield Pair(relation, first.lemma_.lower(), second.lemma_.lower(), tags, clear)


def in_dictionary(word: Token, dictionary: Dictionary) -> bool:
    """Tell if WordNet has the word. It lacks function words, names, and most misspelt or mistagged ones."""
    return len(word) > 1 and word.is_alpha and word.lemma_.lower() in dictionary.get(word.pos_, ())


def _is_clear(relation: str, first: Token, second: Token, dictionary: Dictionary) -> bool:
    if not all(_is_plain(word, dictionary) for word in (first, second)):
        return False
    if second.pos_ == "NOUN" and _precedes_noun(second):  # not "yellow tank" in "yellow tank top"
        return False
    adjacent = second.i == first.i + 1
    match relation:
        case "advmod" | "prt":  # "then" and "also" say nothing about the action
            return second.lower_ in DIRECTIONS or second.lower_.endswith("ly")
        case "compound":  # not "person drinks", nor "ball gun" in "paint ball gun"
            return adjacent and not first.n_lefts and second.dep_ in ("dobj", "pobj", "nsubj")
        case "dobj":  # not "jumps several times"
            return second.lemma_ != "time"
        case "amod":  # not "other" or "several"
            return not first.is_stop
        case "pobj":  # not "proceeds to undress", nor "coughs as smoke rises"
            return first.lower_ != "as" and not (adjacent and first.lower_ == "to")
    return True


def _precedes_noun(word: Token) -> bool:
    return word.i + 1 < len(word.doc) and word.nbor().pos_ in ("NOUN", "PROPN")


def _is_plain(word: Token, dictionary: Dictionary) -> bool:
    if word.pos_ == "ADP":
        return word.is_stop  # prepositions are a closed class
    return in_dictionary(word, dictionary) and not (word.pos_ == "NOUN" and _may_be_verb(word, dictionary))


def _may_be_verb(noun: Token, dictionary: Dictionary) -> bool:
    """Tell if a noun may be a mistagged verb: "in the kitchen cooking", "a man in a towel laughs"."""
    modifiers = [child for child in noun.lefts if child.dep_ == "compound"]
    if any(word.lower_.endswith("ing") for word in (noun, *modifiers)):
        return True
    return bool(modifiers) and noun.tag_ == "NNS" and noun.lemma_.lower() in dictionary["VERB"]
