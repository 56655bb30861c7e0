"""The audit's reading of novelty, by dependency label and lower-cased lemma alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from momentgraph.language.records import KINDS, Parse

Composition = tuple[str, str, str]  # kind, first lemma, second lemma

WITH_PREPOSITIONS = KINDS | {"prep": "verb-adverb"}  # the published labels call "put on" a verb-adverb pair
COMMONEST = 10


@dataclass(frozen=True)
class NovelItems:
    """How many different pairs or words are novel, and the share of the queries behind the commonest."""

    distinct: int
    commonest: dict[str, float]


@dataclass(frozen=True)
class NoveltyAudit:
    """How novel a split is, in percent of its queries."""

    novel_pair: float  # unseen, with both lemmas seen
    novel_pair_with_prepositions: float
    novel_pair_never_together: float  # its lemmas share no sentence
    unseen_lemma: float
    unseen_form: float
    novel_word: float  # unseen as form and as lemma
    sentence_in_train: float
    kinds: dict[str, float]  # holding a novel pair of each kind
    pairs: NovelItems
    words: NovelItems


class Vocabulary:
    """The sentences, words and pairs that the training side shows."""

    def __init__(self, train: Sequence[Parse], validation: Sequence[Parse]) -> None:
        self.train_sentences = {parse.words for parse in train}
        self.train_lemmas = {lemma for parse in train for lemma in parse.lemmas}
        both = [*train, *validation]
        self.forms = {word for parse in both for word in parse.words}
        self.compositions = {
            with_prepositions: {pair for parse in both for pair in _compositions(parse, with_prepositions)}
            for with_prepositions in (False, True)
        }
        self.sentences_with: dict[str, set[int]] = defaultdict(set)  # by lemma
        for number, parse in enumerate(both):
            for lemma in parse.lemmas:
                self.sentences_with[lemma].add(number)

    def novel_pairs(self, parse: Parse, with_prepositions: bool = False) -> set[Composition]:
        unseen = _compositions(parse, with_prepositions) - self.compositions[with_prepositions]
        return {pair for pair in unseen if self.train_lemmas.issuperset(pair[1:])}

    def never_together(self, pair: Composition) -> bool:
        return self.sentences_with[pair[1]].isdisjoint(self.sentences_with[pair[2]])

    def unseen_lemmas(self, parse: Parse) -> set[str]:
        return {lemma for lemma in parse.lemmas if lemma not in self.sentences_with}

    def novel_words(self, parse: Parse) -> set[str]:
        unseen = self.unseen_lemmas(parse)
        words = zip(parse.words, parse.lemmas, strict=True)
        return {lemma for word, lemma in words if lemma in unseen and word not in self.forms}


def audit_novelty(own: Sequence[Parse], known: Vocabulary) -> NoveltyAudit:
    pairs, words = list(map(known.novel_pairs, own)), list(map(known.novel_words, own))

    def percent(findings: Iterable[object]) -> float:
        return 100 * sum(map(bool, findings)) / len(own)

    return NoveltyAudit(
        novel_pair=percent(pairs),
        novel_pair_with_prepositions=percent(known.novel_pairs(parse, True) for parse in own),
        novel_pair_never_together=percent(any(map(known.never_together, found)) for found in pairs),
        unseen_lemma=percent(map(known.unseen_lemmas, own)),
        unseen_form=percent(not known.forms.issuperset(parse.words) for parse in own),
        novel_word=percent(words),
        sentence_in_train=percent(parse.words in known.train_sentences for parse in own),
        kinds={kind: percent(any(p[0] == kind for p in found) for found in pairs) for kind in KINDS.values()},
        pairs=_novel_items([{f"{first} {second}" for _, first, second in found} for found in pairs]),
        words=_novel_items(words),
    )


def _compositions(parse: Parse, with_prepositions: bool) -> set[Composition]:
    kinds = WITH_PREPOSITIONS if with_prepositions else KINDS
    return {(kinds[pair.relation], pair.first, pair.second) for pair in parse.pairs if pair.relation in kinds}


def _novel_items(findings: Sequence[Set[str]]) -> NovelItems:
    uses = Counter(item for found in findings for item in found)
    commonest = sorted(uses, key=lambda item: (-uses[item], item))[:COMMONEST]
    return NovelItems(len(uses), {item: 100 * uses[item] / len(findings) for item in commonest})
