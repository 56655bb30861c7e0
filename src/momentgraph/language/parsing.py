"""Parse sentences with the parser that the settings name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.language.srl_archive import SrlArchive, read_archive
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console, track

if TYPE_CHECKING:
    from spacy.tokens import Doc


def parse_sentences(sentences: Sequence[str], settings: ParserSettings) -> list[Parse]:
    """Parse each sentence. No parse depends on the other sentences."""
    distinct = sorted(set(sentences))
    for sentence in distinct:
        limits.SENTENCE.check(len(sentence), f"the sentence {sentence[:40]!r}...")
        if not any(map(str.isalnum, sentence)):
            raise InputError(f"the sentence {sentence!r} holds no word; describe the moment in English")
    # A bad archive is refused before spaCy loads.
    archive = None if settings.name == "spacy" else read_archive(settings.weights)

    from momentgraph.language.spacy_parser import analyse, read_tree

    docs = track(analyse(distinct), "Parsing", len(distinct))
    parses = _with_roles(list(docs), settings, archive) if archive else list(map(read_tree, docs))
    verbless = sum(not any(frame.predicate for frame in parse.frames) for parse in parses)
    if verbless and len(parses) > 1:
        console.print(f"{verbless:,} of {len(parses):,} sentences have no verb, and so no predicate.")
    by_sentence = dict(zip(distinct, parses, strict=True))
    return [by_sentence[sentence] for sentence in sentences]


def _with_roles(docs: "Sequence[Doc]", settings: ParserSettings, archive: SrlArchive) -> list[Parse]:
    """Parse with a role labeller, on spaCy's tokens and verbs. Where it finds no frame, the tree's stand."""
    from momentgraph.language import srl_allennlp, srl_bert
    from momentgraph.language.frames import role_frames, srl_inputs
    from momentgraph.language.spacy_parser import read_tree

    inputs = [example for doc in docs for example in srl_inputs(doc)]
    label_roles = srl_bert.label_roles if settings.name == "srl-bert" else srl_allennlp.label_roles
    tags = dict(zip(inputs, label_roles(inputs, archive), strict=True))
    frames = [tuple(role_frames(doc, tags)) for doc in docs]
    if fallbacks := frames.count(()):
        console.print(
            f"{fallbacks:,} of {len(docs):,} sentences have no semantic roles and keep spaCy's frames."
        )
    parses = map(read_tree, docs)
    return [replace(parse, frames=own or parse.frames) for parse, own in zip(parses, frames, strict=True)]
