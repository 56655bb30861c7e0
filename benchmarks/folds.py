"""Cross-validation in which a group of videos never lies on both sides."""

import hashlib
import os
from itertools import chain
from pathlib import Path

import numpy as np

from momentgraph.features.stream import TextTable
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.language.shuffling import with_shuffled
from momentgraph.metrics.paired import paired_difference
from momentgraph.splits.records import TRAIN, VALIDATION, Splits
from momentgraph.tasks.grounding.examples import Lexicon, QueryBuilder, needed_words
from momentgraph.tasks.grounding.task import SHUFFLED, TOTAL, GroundingTask
from momentgraph.training.loop import train

DATA = Path(
    os.environ.get("MOMENTGRAPH_TEST_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data"
).absolute()
FOLDS = 5
TEST = "test"
VALIDATION_ONE_IN = 8
UNSEEN_FOLDS = slice(3, None)  # the models' design was chosen on the others
COLUMNS = {f"r{k}_{iou}": f"R@{k} {iou}" for k in (1, 5) for iou in (0.3, 0.5, 0.7)} | {"miou": "mIoU"}


class Corpus:
    """What the stages before `train` make, in memory. `tasks` joins it to any splits."""

    def __init__(self, dataset, stores, vocabularies, embed_words, embed_sentences):
        self.dataset, self.stores = dataset, stores
        sentences = sorted({query.sentence for query in dataset.queries})
        parses = dict(zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True))
        words, texts = needed_words(parses.values(), chain(*vocabularies.values())), with_shuffled(sentences)
        lexicon = Lexicon(TextTable(words, embed_words(words)), vocabularies)
        self.build = QueryBuilder(parses, lexicon, TextTable(texts, embed_sentences(texts)))

    def tasks(self, all_splits):
        return [GroundingTask(self.dataset, splits, self.stores, self.build) for splits in all_splits]


def _groups(dataset, queries):
    """The queries' ids by group, in an order that only the groups' names decide."""
    groups = {}
    for query in queries:
        groups.setdefault(dataset.videos[query.video].group or query.video, []).append(query.id)
    return [groups[name] for name in sorted(groups, key=lambda name: hashlib.sha256(name.encode()).digest())]


def splits_for(dataset, test_ids):
    """Every other query trains, but for an eighth of the groups, on which the epoch is chosen."""
    held = set(test_ids)
    members = {TRAIN: (), VALIDATION: (), TEST: tuple(test_ids)}
    for number, ids in enumerate(_groups(dataset, [q for q in dataset.queries if q.id not in held])):
        members[TRAIN if number % VALIDATION_ONE_IN else VALIDATION] += tuple(ids)
    return Splits("cross-validation", members)


def fold_splits(dataset):
    groups = _groups(dataset, dataset.queries)
    return [splits_for(dataset, [i for ids in groups[fold::FOLDS] for i in ids]) for fold in range(FOLDS)]


def cross_validate(tasks, settings, seeds, inspect=None):
    """Each fold's evaluation, for each seed. A model without gradients needs only one."""
    runs = []
    for seed in seeds if hasattr(settings, "epochs") else seeds[:1]:
        runs.append([])
        for task in tasks:
            model = train(settings, task, seed)
            runs[-1].append(task.evaluate(model.predict, TEST))
            if inspect:
                inspect(model, task)
    return runs


def pooled(runs, column, group=TOTAL):
    """One score for each seed, over every query of the folds."""
    scores = [[fold.scores[group] for fold in folds if group in fold.scores] for folds in runs]
    return [np.average([s[column] for s in own], weights=[s["items"] for s in own]) for own in scores]


def score_cell(values):
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else "")


def print_table(title, headings, rows):
    print(f"\n{title}\n\n| Model | {' | '.join(headings)} |\n| --- |{' ---: |' * len(headings)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def print_scores(results):
    """`results` maps each model's name to its runs."""
    first = next(iter(results.values()))[0]
    unseen = {name: [folds[UNSEEN_FOLDS] for folds in runs] for name, runs in results.items()}
    for title, part in (("All folds", results), ("Folds 4 and 5, on which no design was compared", unseen)):
        count = sum(fold.scores[TOTAL]["items"] for fold in next(iter(part.values()))[0])
        rows = {
            name: [
                *(score_cell(pooled(runs, c)) for c in COLUMNS),
                score_cell(pooled(runs, "r1_0.5", SHUFFLED)),
            ]
            for name, runs in part.items()
        }
        print_table(f"{title} ({count:,} queries):", [*COLUMNS.values(), "R@1 0.5, shuffled"], rows)
    kinds = sorted({group for fold in first for group in fold.scores} - {TOTAL, SHUFFLED})
    rows = {
        name: [score_cell(pooled(runs, "r1_0.5", kind)) for kind in kinds] for name, runs in results.items()
    }
    print_table("R@1 at 0.5 of the queries that hold each type of composition:", kinds, rows)


def print_gains(results, dataset, pairs):
    print("\nGains in R@1 at 0.5, with 95% intervals from resampling groups of videos and seeds:\n")
    groups = [dataset.videos[query.video].group or query.video for query in dataset.queries]

    def hits(runs):
        outcomes = [{item: o for fold in folds for item, o in fold.outcomes.items()} for folds in runs]
        return [[own[query.id].score for query in dataset.queries] for own in outcomes]

    for ours, theirs in pairs:
        if {ours, theirs} <= results.keys():
            gain = paired_difference(hits(results[ours]), hits(results[theirs]), groups)
            print(f"- {ours} over {theirs}: {gain.mean:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})")
