"""An outside reading of a folder of splits. It imports nothing from momentgraph and runs plain spaCy.

`typed` chooses between the two ways to read the five kinds of pair: by dependency label alone, with the
kinds pooled, or with each kind kept apart and both parts of speech checked.
"""

import json
from collections import Counter, defaultdict

import numpy as np

NAMES = ("train", "val", "test_trivial", "novel_composition", "novel_word")
LIGHT_VERBS = ("be", "begin", "continue", "do", "have", "keep", "proceed", "see", "show", "start")
NOUNS = ("NOUN", "PROPN")


def load(folder):
    """{split: [(video, sentence, start, end, duration)]}"""
    return {
        name: [
            (video, sentence, *span, entry["duration"])
            for video, entry in json.loads((folder / f"{name}.json").read_text(encoding="utf-8")).items()
            for sentence, span in zip(entry["sentences"], entry["timestamps"], strict=True)
        ]
        for name in NAMES
    }


def pairs(doc, typed):
    found = set()
    for t in doc:
        word, head = t.lemma_.lower(), t.head.lemma_.lower()
        if t.dep_ == "dobj":
            entry = "v-n", head, word, t.head.pos_ == "VERB" and t.pos_ in NOUNS
        elif t.dep_ == "amod":
            entry = "a-n", word, head, t.head.pos_ in NOUNS and t.pos_ == "ADJ"
        elif t.dep_ == "compound":
            entry = "n-n", word, head, t.head.pos_ in NOUNS and t.pos_ in NOUNS
        elif t.dep_ in ("advmod", "prt"):
            entry = "v-adv", head, word, t.head.pos_ == "VERB"
        elif t.dep_ == "pobj":
            entry = "p-n", head, word, t.head.pos_ == "ADP" and t.pos_ in NOUNS
        else:
            continue
        if not typed:
            found.add(("any", *entry[1:3]))
        elif entry[3]:
            found.add(entry[:3])
    return found


def words(doc):
    return {(t.lower_, t.lemma_.lower()) for t in doc if not t.is_punct and not t.is_space}


def check_novelty(rows, docs, typed):
    """Counts of queries and videos that break a promise, and the largest share of one pair or word."""
    train = [docs[row[1]] for row in rows["train"]]
    both = train + [docs[row[1]] for row in rows["val"]]
    train_lemmas = {lemma for doc in train for _, lemma in words(doc)}
    train_pairs, both_pairs = ({pair for doc in side for pair in pairs(doc, typed)} for side in (train, both))
    spellings = {spelling for doc in both for word in words(doc) for spelling in word}

    def new_pairs(sentence):
        return [p for p in pairs(docs[sentence], typed) - both_pairs if train_lemmas.issuperset(p[1:])]

    def new_words(sentence):
        return {word[1] for word in words(docs[sentence]) if spellings.isdisjoint(word)}

    def trivial(sentence):
        doc = docs[sentence]
        return pairs(doc, typed) <= train_pairs and all(lemma in train_lemmas for _, lemma in words(doc))

    compositions = [new_pairs(row[1]) for row in rows["novel_composition"]]
    novel_words = [new_words(row[1]) for row in rows["novel_word"]]
    train_videos, val_videos, *tests = ({row[0] for row in rows[name]} for name in NAMES)
    faults = {
        "composition without a novel pair": sum(not found for found in compositions),
        "novel word without one": sum(not found for found in novel_words),
        "trivial with a novelty": sum(not trivial(row[1]) for row in rows["test_trivial"]),
        "videos on both sides": len(
            train_videos & val_videos | (train_videos | val_videos) & set().union(*tests)
        ),
    }
    return faults, [largest_share(compositions), largest_share(novel_words)]


def largest_share(found):
    return max(Counter(item for items in found for item in items).values(), default=0) / len(found)


def hits(rows, start, end):
    first, last, duration = np.array([row[2:] for row in rows], dtype=float).T
    overlap = np.minimum(end * duration, last) - np.maximum(start * duration, first)
    return overlap / (np.maximum(end * duration, last) - np.minimum(start * duration, first)) >= 0.5


def best_interval(rows):
    start, end = np.array([(a / 50, b / 50) for a in range(50) for b in range(a + 1, 51)]).T[..., None]
    counts = sum(
        hits(rows[first : first + 500], start, end).sum(axis=1) for first in range(0, len(rows), 500)
    )
    return start[counts.argmax(), 0], end[counts.argmax(), 0]


def blind_recalls(rows, docs, skipped_verbs=()):
    """{test split: (constant interval's R@1 at 0.5, per-verb prior's)}"""

    def verb(row):
        return next(
            (
                t.lemma_.lower()
                for t in docs[row[1]]
                if t.pos_ == "VERB" and t.lemma_.lower() not in skipped_verbs
            ),
            None,
        )

    by_verb = defaultdict(list)
    for row in rows["train"]:
        by_verb[verb(row)].append(row)
    constant = best_interval(rows["train"])
    prior = {v: best_interval(own) for v, own in by_verb.items() if v and len(own) >= 10}
    return {
        name: (
            100 * hits(rows[name], *constant).mean(),
            100
            * hits(rows[name], *np.array([prior.get(verb(row), constant) for row in rows[name]]).T).mean(),
        )
        for name in NAMES[2:]
    }
