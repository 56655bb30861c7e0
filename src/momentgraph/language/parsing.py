"""Sentences to parses."""

from collections.abc import Sequence

from momentgraph.errors import InputError
from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.progress import track


def parse_sentences(sentences: Sequence[str], settings: ParserSettings) -> list[Parse]:
    """One parse for each sentence, whatever the others are."""
    from momentgraph.language.spacy_parser import analyse, read_tree

    for sentence in sentences:
        if not any(character.isalnum() for character in sentence):
            raise InputError(f"the sentence {sentence!r} holds no word; describe the moment in English")
    distinct = sorted(set(sentences))
    docs = analyse(distinct)
    parses = dict(zip(distinct, map(read_tree, track(docs, "Parsing", len(distinct))), strict=True))
    return [parses[sentence] for sentence in sentences]
