"""A simulated, full-size test of learning: Charades-CG's real queries and spans, on generated features.

Charades' annotators timed 157 classes of action in each video. A class shows as the sum of three random unit
vectors: its verb's, its object's and its own. A segment's feature is the sum of the classes under way, plus
noise three times as long as one such vector. The detectors name those verbs and objects, with mistakes.
There is no text side, so a model must learn what each word looks like. No score here is one on Charades-CG.
"""

import csv
from itertools import chain

import numpy as np

from benchmarks.folds import DATA
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.features.stream import Stream, TextTable, best_labels
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.language.vectors import word_vectors
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.settings import SplitSettings
from momentgraph.tasks.grounding.examples import Lexicon, QueryBuilder, needed_words
from momentgraph.tasks.grounding.task import GroundingTask
from momentgraph.utils.intervals import overlap_seconds, time_grid

WIDTH, ROW_SECONDS = 256, 32 / 24
FEATURE_NOISE = 3.0
LABEL_NOISE = 0.5  # a detector's score is the share of the row that shows the label, plus this deviation
NO_OBJECTS = {"something", "somewhere", "of", "from", "to", "up", "standing", "sitting"}


def verb_and_object(name):
    """("holding", "cup") for "Holding a cup/glass/bottle of something". The object may be None."""
    verb, *rest = (word.split("/")[0] for word in name.lower().removeprefix("someone is ").split())
    return verb, next((word for word in reversed(rest) if word not in NO_OBJECTS), None)


def timed_classes(folder):
    """Each video's actions, as rows of (class, start, end)."""
    actions = {}
    for part in ("train", "test"):
        with (folder / f"Charades_v1_{part}.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                timed = [action[1:].split() for action in row["actions"].split(";") if action]
                actions[row["id"]] = np.array(timed, float).reshape(-1, 3)
    return actions


def simulate_features(videos, folder):
    """The three streams by video, and the detectors' vocabularies."""
    random, actions = np.random.default_rng(0), timed_classes(folder)
    names = (folder / "Charades_v1_classes.txt").read_text(encoding="utf-8").splitlines()
    parts = zip(*(verb_and_object(name.partition(" ")[2]) for name in names), strict=True)
    vocabularies, members = {}, {}
    for role, words in zip(("actions", "objects"), parts, strict=True):
        vocabularies[role] = sorted(set(words) - {None})
        members[role] = np.array(words, object)[:, None] == vocabularies[role]  # (classes, labels)

    def vectors(count):
        return random.normal(size=(count, WIDTH)) / WIDTH**0.5

    looks = vectors(len(names)) + sum(own @ vectors(own.shape[1]) for own in members.values())
    stores = {role: {} for role in ("visual", *members)}
    for video in sorted(videos):
        times, timed = time_grid(videos[video].duration_seconds, ROW_SECONDS), actions[video]
        shares = overlap_seconds(times, timed[:, 1:]) / np.diff(times)
        shown = (shares @ np.eye(len(names))[timed[:, 0].astype(int)]).clip(max=1)  # (rows, classes)
        features = shown @ looks + FEATURE_NOISE * vectors(len(times))
        stores["visual"][video] = Stream(times, features.astype(np.float32))
        for role, own in members.items():
            scores = random.normal((shown @ own).clip(max=1), LABEL_NOISE)
            stores[role][video] = best_labels(times, (1 / (1 + np.exp(-scores))).astype(np.float32))
    return stores, vocabularies


def simulated_task(data=DATA):
    """The bed, the same on every call. A tenth of the training videos validate."""
    dataset = prepare_dataset([data / "annotations" / "charades_cg"], None, "grounding")
    stores, vocabularies = simulate_features(dataset.videos, data / "annotations" / "charades")
    sentences = sorted({query.sentence for query in dataset.queries})
    parses = dict(zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True))
    words = needed_words(parses.values(), chain(*vocabularies.values()))
    lexicon = Lexicon(TextTable(words, word_vectors(words, WordVectorSettings())), vocabularies)
    splits = assign_splits(dataset, SplitSettings(source="published"), parses)
    return GroundingTask(dataset, splits, stores, QueryBuilder(parses, lexicon, TextTable.empty()))
