"""Semantic role labelling: what a labeller is asked, and how its answers become frames."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from momentgraph.language.frames import lowered
from momentgraph.language.records import Frame


class Question(NamedTuple):
    """A labeller answers with one BIO tag for each token, such as B-ARG0."""

    tokens: tuple[str, ...]
    predicate: int


def questions_about(doc: Doc) -> list[Question]:
    """One for each verb or auxiliary, as AllenNLP's predictor asks."""
    tokens = _tokens(doc)
    texts = tuple(token.text for token in tokens)
    return [
        Question(texts, position) for position, token in enumerate(tokens) if token.pos_ in ("VERB", "AUX")
    ]


def role_frames(doc: Doc, answers: Mapping[Question, Sequence[str]]) -> Iterator[Frame]:
    """An auxiliary without arguments, as "is" in "is running", gets no frame."""
    tokens = _tokens(doc)
    for question in questions_about(doc):
        verb, tags = tokens[question.predicate], answers[question]
        spans = [(role, lowered(t for t in span if t != verb)) for role, span in _spans(tokens, tags)]
        arguments = tuple(words for role, words in spans if role != "V" and words)
        particles = tuple(word for role, words in spans if role == "V" for word in words)
        if arguments or verb.pos_ == "VERB":
            yield Frame(lowered([verb]) + particles, arguments)


def _tokens(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def _spans(tokens: Sequence[Token], tags: Sequence[str]) -> list[tuple[str, list[Token]]]:
    spans: list[tuple[str, list[Token]]] = []
    for token, tag in zip(tokens, tags, strict=True):
        # A word takes its first piece's tag, so a role can begin with I- if a later piece opened it.
        if not spans or tag != f"I-{spans[-1][0]}":
            spans.append((tag[2:], []))
        spans[-1][1].append(token)
    return [(role, span) for role, span in spans if role]
