"""Predicate-argument frames, read off a dependency tree."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, Token

from momentgraph.language.records import Frame

SUBJECTS = {"nsubj", "nsubjpass"}
NOT_ARGUMENTS = {"aux", "auxpass", "cc", "mark", "prt", "punct"}


def read_frames(doc: Doc) -> Iterator[Frame]:
    for token in doc:
        if _is_predicate(token):
            yield _frame(token)
        elif token.dep_ == "ROOT" and (words := words_of(_phrase(token))):
            yield _verbless_frame(words)


def words_of(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if not (token.is_punct or token.is_space)]


def lowered(tokens: Iterable[Token]) -> tuple[str, ...]:
    return tuple(token.lower_ for token in words_of(tokens))


def _is_predicate(token: Token) -> bool:
    """A verb that heads a clause, the copula included; not a helper verb, nor "folded" in "folded towel"."""
    is_verb = token.pos_ in ("VERB", "AUX") and not (token.is_punct or token.is_space)
    return is_verb and token.dep_ not in ("aux", "auxpass", "amod", "compound")


def _frame(verb: Token) -> Frame:
    children = words_of(verb.children)
    heads = [child for child in children if child.dep_ not in NOT_ARGUMENTS and not _is_predicate(child)]
    if not any(head.dep_ in SUBJECTS for head in heads):
        heads = _implied_subject(verb) + heads
    particles = [child for child in children if child.dep_ == "prt"]
    return Frame(lowered([verb, *particles]), tuple(lowered(_phrase(head)) for head in heads))


def _implied_subject(verb: Token) -> list[Token]:
    """The subject that a clause shares: "person" for "sits" in "a person enters and sits"."""
    if verb.dep_ == "acl" and not _is_predicate(verb.head):
        return words_of([verb.head])
    subjects = (child for above in verb.ancestors for child in above.children if child.dep_ in SUBJECTS)
    return words_of(subject for subject in subjects if not _is_predicate(subject))[:1]


def _phrase(head: Token) -> Iterator[Token]:
    """A word and what depends on it, less the clauses, which have frames of their own."""
    for child in head.lefts:
        if not _is_predicate(child):
            yield from _phrase(child)
    yield head
    for child in head.rights:
        if not _is_predicate(child):
            yield from _phrase(child)


def _verbless_frame(words: Iterable[Token]) -> Frame:
    """Cut before each preposition: "a man", "in a red hat"."""
    phrases: list[list[Token]] = []
    for word in words:
        if not phrases or word.dep_ == "prep":
            phrases.append([])
        phrases[-1].append(word)
    return Frame((), tuple(map(lowered, phrases)))
