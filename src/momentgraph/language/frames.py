"""Read predicate-argument frames off a dependency tree, or off a semantic role labeller's tags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from spacy.tokens import Doc, Token

from momentgraph.language.records import Frame, SrlInput

SUBJECTS = {"nsubj", "nsubjpass"}
NOT_ARGUMENTS = {"aux", "auxpass", "cc", "mark", "prt", "punct"}


def read_frames(doc: Doc) -> Iterator[Frame]:
    """Yield a frame for each verb, and one without a predicate for the words that no verb governs."""
    words = words_of(doc)
    clauses = [(_predicate(verb), _arguments(verb)) for verb in words if _is_predicate(verb)]
    governed = {
        word.i for predicate, arguments in clauses for part in (predicate, *arguments) for word in part
    }
    left = [word for word in words if word.i not in governed and word.dep_ not in NOT_ARGUMENTS]
    if left or not clauses:
        yield _verbless_frame(left or words)
    for predicate, arguments in clauses:
        yield Frame(lowered(predicate), tuple(map(lowered, arguments)))


def words_of(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if not (token.is_punct or token.is_space)]


def lowered(tokens: Iterable[Token]) -> tuple[str, ...]:
    return tuple(token.lower_ for token in words_of(tokens))


def _is_predicate(token: Token) -> bool:
    """Tell if it is a verb or copula that heads a clause: no auxiliary, nor "folded" in "folded towel"."""
    is_verb = token.pos_ in ("VERB", "AUX") and not (token.is_punct or token.is_space)
    return is_verb and token.dep_ not in ("aux", "auxpass", "amod", "compound")


def _predicate(verb: Token) -> list[Token]:
    return [verb, *(child for child in verb.children if child.dep_ == "prt")]


def _arguments(verb: Token) -> list[list[Token]]:
    children = words_of(verb.children)
    heads = [child for child in children if child.dep_ not in NOT_ARGUMENTS and not _is_predicate(child)]
    if not any(head.dep_ in SUBJECTS for head in heads):
        heads = _implied_subject(verb) + heads
    return [list(_phrase(head)) for head in heads]


def _implied_subject(verb: Token) -> list[Token]:
    """Find the subject that a clause shares: "person" for "sits" in "a person enters and sits"."""
    if verb.dep_ == "acl" and not _is_predicate(verb.head):
        return words_of([verb.head])
    subjects = (child for above in verb.ancestors for child in above.children if child.dep_ in SUBJECTS)
    return words_of(subject for subject in subjects if not _is_predicate(subject))[:1]


def _phrase(head: Token) -> Iterator[Token]:
    """Yield a word and what depends on it, less the clauses, which have frames of their own."""
    for child in head.lefts:
        if not _is_predicate(child):
            yield from _phrase(child)
    yield head
    for child in head.rights:
        if not _is_predicate(child):
            yield from _phrase(child)


def _verbless_frame(words: Iterable[Token]) -> Frame:
    """Cut words into phrases before each preposition: "a man", "in a red hat"."""
    phrases: list[list[Token]] = []
    for word in words:
        if not phrases or word.dep_ == "prep":
            phrases.append([])
        phrases[-1].append(word)
    return Frame((), tuple(map(lowered, phrases)))


def srl_inputs(doc: Doc) -> list[SrlInput]:
    """Make a role labeller's input for each verb or auxiliary, as AllenNLP's predictor does."""
    tokens = _tokens(doc)
    texts = tuple(token.text for token in tokens)
    return [SrlInput(texts, place) for place, token in enumerate(tokens) if token.pos_ in ("VERB", "AUX")]


def role_frames(doc: Doc, outputs: Mapping[SrlInput, Sequence[str]]) -> Iterator[Frame]:
    """Turn a role labeller's tags into frames. An auxiliary without arguments gets none."""
    tokens = _tokens(doc)
    for example in srl_inputs(doc):
        verb, tags = tokens[example.predicate], outputs[example]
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
