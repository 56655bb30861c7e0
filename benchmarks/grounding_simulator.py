"""A simulated, full-size test of learning: Charades-CG's real queries and spans, on generated features.

Charades' annotators timed 157 classes of action in each video. A class shows as the sum of three random unit
vectors: its verb's, its object's and its own. A segment's feature is the sum of the classes under way, plus
noise three times as long as one such vector. The detectors name those verbs and objects, with mistakes.
There is no text side, so a model must learn what each word looks like. No score here is one on Charades-CG.

python -m benchmarks.grounding_simulator --models visa vslnet --seeds 0 --settings '{visa: {epochs: 4}}'
"""

import argparse
import csv
import time
from collections import defaultdict
from itertools import chain
from types import SimpleNamespace

import numpy as np
import torch
import yaml

from benchmarks.charades import NARROW_VISA, print_results
from benchmarks.folds import DATA
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.features.stream import Stream, TextTable, best_labels
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.language.vectors import word_vectors
from momentgraph.models.visa.model import Visa
from momentgraph.pipeline.plan import find_model
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.records import VALIDATION
from momentgraph.splits.settings import SplitSettings
from momentgraph.tasks.grounding.examples import Lexicon, QueryBuilder, needed_words
from momentgraph.tasks.grounding.task import GroundingTask
from momentgraph.training.loop import train
from momentgraph.utils.intervals import overlap_seconds, time_grid
from support.uniform import make_uniform

WIDTH, ROW_SECONDS = 256, 32 / 24
FEATURE_NOISE = 3.0
LABEL_NOISE = 0.5  # a detector's score is the share of the row that shows the label, plus this deviation
SHORT = {"width": 64, "heads": 4, "epochs": 2, "batch_size": 32, "learning_rate": 2e-3, "schedule": "cosine"}
SHORT_VISA = NARROW_VISA | {"epochs": 2}
SETTINGS = {
    "visa": SHORT_VISA,
    "visa-assl": SHORT_VISA,
    "vslnet": SHORT | {"segment_seconds": ROW_SECONDS, "epochs": 4},
    "qd-detr": SHORT | {"segment_seconds": ROW_SECONDS, "epochs": 4, "learning_rate": 1e-3},
    "visa-plus": {"epochs": 2, "members": 1},
}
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


def scored(task, model):
    """The scores and each query's outcome, on every test split."""
    result, loader = SimpleNamespace(metrics={}, outcomes={}), model.loader(())
    for split in task.splits.tests:
        examples = task.examples(split)
        answers = model.predict(list(examples.values()), loader)
        evaluation = task.score(split, dict(zip(examples, answers, strict=True)))
        result.metrics[split], result.outcomes[split] = evaluation.scores, evaluation.outcomes
    return result


@torch.no_grad()
def matched_shares(task, model):
    """How much of z's rows goes to the sentence's verbs and arguments, inside and outside the moments."""
    matched, inside = [], []
    for batch in model.eval().loader(list(task.examples(VALIDATION).values())):
        matched.append(model.alignment(batch).sum(dim=-1).mean(dim=-1)[batch.mask])
        inside.append(batch.inside[batch.mask] >= 0.5)
    return [float(torch.cat(matched)[torch.cat(inside) == side].mean()) for side in (True, False)]


def measure(task, name, settings, seed):
    """Train one model, and yield its rows of the tables."""
    started, records = time.process_time(), []
    model = train(settings, task, seed, records.append)
    scores = ", ".join(f"{record['validation']:.1f}" for record in records)
    print(
        f"{name}, seed {seed}: {time.process_time() - started:.0f} CPU s, validation mIoU {scores}",
        flush=True,
    )
    yield name, scored(task, model)
    if type(model) is Visa:
        print(
            "  z gives words {:.2f} of a row in the moment, {:.2f} outside".format(
                *matched_shares(task, model)
            )
        )
        yield f"{name}, z made uniform", scored(task, make_uniform(model))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=list(SETTINGS), help="all are compared with the first")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--settings", type=yaml.safe_load, default=SETTINGS, help="params.yaml's `models`")
    options, results = parser.parse_args(), defaultdict(list)
    models, task = {name: find_model(name, options.settings) for name in options.models}, simulated_task()
    for name, settings in models.items():
        for seed in options.seeds:
            for row, result in measure(task, name, settings, seed):
                results[row].append(result)
    print("\nSimulated features: none of these is a score on Charades-CG.")
    print_results(results, options.models[0])


if __name__ == "__main__":
    main()
