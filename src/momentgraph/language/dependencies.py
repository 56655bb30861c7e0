"""Words, compositions and frames, read off a dependency tree."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, Token

from momentgraph.language.records import Composition, Frame, Kind, Parse

# For each dependency label: the composition's kind, and whether the head is its first part.
COMPOSITIONS: dict[str, tuple[Kind, bool]] = {
    "dobj": ("verb-noun", True),
    "amod": ("adjective-noun", False),
    "compound": ("noun-noun", False),
    "advmod": ("verb-adverb", True),
    "prt": ("verb-adverb", True),
    "pobj": ("preposition-noun", True),
}
SUBJECTS = {"nsubj", "nsubjpass"}
NOT_ARGUMENTS = {"aux", "auxpass", "cc", "mark", "prt", "punct"}


def read_tree(doc: Doc) -> Parse:
    tokens = _words(doc)
    return Parse(
        words=_lowered(tokens),
        frames=tuple(_frames(doc)),
        lemmas=tuple(token.lemma_.lower() for token in tokens),
        tags=tuple(token.pos_ for token in tokens),
        compositions=tuple(dict.fromkeys(_compositions(tokens))),
    )


def _words(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if not (token.is_punct or token.is_space)]


def _lowered(tokens: Iterable[Token]) -> tuple[str, ...]:
    return tuple(token.lower_ for token in _words(tokens))


def _compositions(tokens: Iterable[Token]) -> Iterator[Composition]:
    for token in tokens:
        if token.dep_ in COMPOSITIONS:
            kind, head_first = COMPOSITIONS[token.dep_]
            first, second = (token.head, token) if head_first else (token, token.head)
            yield Composition(kind, first.lemma_.lower(), second.lemma_.lower())


def _is_predicate(token: Token) -> bool:
    """A verb that heads a clause, the copula included; not a helper verb, nor "folded" in "folded towel"."""
    is_verb = token.pos_ in ("VERB", "AUX") and not (token.is_punct or token.is_space)
    return is_verb and token.dep_ not in ("aux", "auxpass", "amod", "compound")


def _frames(doc: Doc) -> Iterator[Frame]:
    for token in doc:
        if _is_predicate(token):
            yield _frame(token)
        elif token.dep_ == "ROOT" and (words := _words(_phrase(token))):
            yield _verbless_frame(words)


def _frame(verb: Token) -> Frame:
    children = _words(verb.children)
    heads = [child for child in children if child.dep_ not in NOT_ARGUMENTS and not _is_predicate(child)]
    if not any(head.dep_ in SUBJECTS for head in heads):
        heads = _implied_subject(verb) + heads
    particles = [child for child in children if child.dep_ == "prt"]
    return Frame(_lowered([verb, *particles]), tuple(_lowered(_phrase(head)) for head in heads))


def _implied_subject(verb: Token) -> list[Token]:
    """The subject that a clause shares: "person" for "sits" in "a person enters and sits"."""
    if verb.dep_ == "acl" and not _is_predicate(verb.head):
        return _words([verb.head])
    subjects = (child for above in verb.ancestors for child in above.children if child.dep_ in SUBJECTS)
    return _words(subject for subject in subjects if not _is_predicate(subject))[:1]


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
    return Frame((), tuple(map(_lowered, phrases)))
