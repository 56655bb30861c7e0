"""Sentences to parses."""

from collections.abc import Sequence
from dataclasses import replace

from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.language.srl_archive import read_archive
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console, track


def parse_sentences(sentences: Sequence[str], settings: ParserSettings) -> list[Parse]:
    """One parse for each sentence, whatever the others are."""
    distinct = sorted(set(sentences))
    for sentence in distinct:
        limits.SENTENCE.check(len(sentence), f"the sentence {sentence[:40]!r}...")
        if not any(map(str.isalnum, sentence)):
            raise InputError(f"the sentence {sentence!r} holds no word; describe the moment in English")
    parses = _with_dependencies(distinct) if settings.name == "spacy" else _with_roles(distinct, settings)
    verbless = sum(not any(frame.predicate for frame in parse.frames) for parse in parses)
    if verbless and len(parses) > 1:
        console.print(f"{verbless:,} of {len(parses):,} sentences have no verb, and so no predicate.")
    by_sentence = dict(zip(distinct, parses, strict=True))
    return [by_sentence[sentence] for sentence in sentences]


def _with_dependencies(sentences: Sequence[str]) -> list[Parse]:
    from momentgraph.language.spacy_parser import analyse, read_tree

    return [read_tree(doc) for doc in track(analyse(sentences), "Parsing", len(sentences))]


def _with_roles(sentences: Sequence[str], settings: ParserSettings) -> list[Parse]:
    """Both labellers get spaCy's tokens and verbs. Where they find no frame, the tree's frames stand in."""
    archive = read_archive(settings.weights)  # a bad one is refused before spaCy loads

    from momentgraph.language import srl_allennlp, srl_bert
    from momentgraph.language.roles import questions_about, role_frames
    from momentgraph.language.spacy_parser import analyse, read_tree

    docs = list(track(analyse(sentences), "Parsing", len(sentences)))
    questions = [question for doc in docs for question in questions_about(doc)]
    label_roles = srl_bert.label_roles if settings.name == "srl-bert" else srl_allennlp.label_roles
    tags = dict(zip(questions, label_roles(questions, archive), strict=True))
    frames = [tuple(role_frames(doc, tags)) for doc in docs]
    if fallbacks := frames.count(()):
        console.print(
            f"{fallbacks:,} of {len(docs):,} sentences have no semantic roles and keep spaCy's frames."
        )
    parses = map(read_tree, docs)
    return [replace(parse, frames=own or parse.frames) for parse, own in zip(parses, frames, strict=True)]
