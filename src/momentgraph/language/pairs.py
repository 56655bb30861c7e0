"""The pairs of words that a dependency tree joins, and which of them can be trusted.

A parser's mistakes are rare pairs, and rare pairs are what a compositional split holds out. So only a
`clear` pair may make a query novel, while every pair counts as evidence that something was seen.
"""

from collections.abc import Iterator, Mapping, Set

from spacy.tokens import Doc, Token

from momentgraph.language.records import Pair

Dictionary = Mapping[str, Set[str]]  # lemmas by part of speech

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
