"""Grounding on real videos, cross-validated over every query, and how well absent queries are told.

python -m benchmarks.joined_clips
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.folds import DATA, TEST, Corpus, cross_validate, fold_splits, print_gains, print_scores
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.features.extraction import Extraction
from momentgraph.features.store import StreamStore
from momentgraph.features.text import embed_texts
from momentgraph.language.settings import WordVectorSettings
from momentgraph.language.vectors import word_vectors
from momentgraph.media.source import Source
from momentgraph.metrics.grounding import area_under_roc
from momentgraph.models.catalogue import BLIND_MODELS
from momentgraph.pipeline.plan import USUAL_EXTRACTORS, find_extractor, find_model

FOLDER = DATA / "joined_clips"
EXTRACTORS = {
    role: find_extractor(name, {"detr": {"short_side": 320}})  # as in params.yaml
    for role, name in USUAL_EXTRACTORS["grounding"].items()
}
BINS = (0.2, 0.4, 0.6, 0.8)


def extracted(role, sources):
    extraction = Extraction(EXTRACTORS[role], role)
    extraction.encode(sources)
    return dict(extraction.streams(sources)), extraction.labeller and extraction.labeller.vocabulary


def stored(folder):
    store = StreamStore(folder)
    return store, store.index.vocabulary


def read_corpus(features):
    dataset = prepare_dataset([FOLDER / "annotations.csv"], FOLDER / "videos", "grounding")
    sources = {video.id: Source(FOLDER / "videos" / video.file) for video in dataset.videos.values()}
    roles = {role: stored(features / role) if features else extracted(role, sources) for role in EXTRACTORS}
    return Corpus(
        dataset,
        {role: streams for role, (streams, _) in roles.items()},
        {role: vocabulary for role, (_, vocabulary) in roles.items() if vocabulary},
        partial(word_vectors, settings=WordVectorSettings()),
        partial(embed_texts, settings=EXTRACTORS["visual"].text_encoder),
    )


def note_presence(present, absent, model, task):
    examples = list(task.examples(TEST).values())
    present.extend(model.predict_with_presence(examples)[1])
    absent.extend(model.predict_with_presence(model.loader(examples).mismatched().examples)[1])


def print_presence(present, absent):
    area = area_under_roc(present, absent)
    print(f"\nvisa-plus tells a query's own video from three others of its fold with an AUC of {area:.3f}.")
    print("\n| Stated chance | Mean | Present, with both kinds weighted equally |\n| --- | ---: | ---: |")
    chances, truth = np.array(present + absent), np.arange(len(present + absent)) < len(present)
    weights, edges = np.where(truth, 1 / len(present), 1 / len(absent)), (0, *BINS, 1)
    for number in np.unique(bins := np.digitize(chances, BINS)):
        stated, found = (
            np.average(x[bins == number], weights=weights[bins == number]) for x in (chances, truth)
        )
        print(f"| {edges[number]} to {edges[number + 1]} | {stated:.2f} | {found:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--models", nargs="+", default=[*BLIND_MODELS, "similarity", "visa-plus"])
    parser.add_argument(
        "--features", type=Path, help="a workspace's data/features/NAME, to skip the extraction"
    )
    options = parser.parse_args()
    corpus, results, present, absent = read_corpus(options.features), {}, [], []
    tasks = corpus.tasks(fold_splits(corpus.dataset))
    for name in options.models:
        inspect = partial(note_presence, present, absent) if name == "visa-plus" else None
        results[name] = cross_validate(tasks, find_model(name, {}), options.seeds, inspect)
    print_scores(results)
    print_gains(results, corpus.dataset, [("visa-plus", "similarity")])
    if present:
        print_presence(present, absent)


if __name__ == "__main__":
    main()
