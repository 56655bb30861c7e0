"""Workspaces of sentences without videos: Charades-STA's if the test data are at hand, or else generated."""

from importlib.util import find_spec

from benchmarks.speed import workspace
from benchmarks.speed.sides import Unavailable
from momentgraph.language.spacy_models import MEDIUM
from momentgraph.splits.folder import read_corpus
from momentgraph.utils.files import cache_folder
from support.corpus import make_dataset

CHARADES = ("charades_sta_test.txt", "charades_sta_train.txt")


def corpora(bench):
    """Their origin, and a small and a large list of queries, each with a workspace that holds them."""
    if not find_spec("spacy") or not (cache_folder() / "spacy" / MEDIUM).exists():
        raise Unavailable(f"it needs spaCy, and {MEDIUM} in the cache")
    if is_real := bench.data and not bench.is_tiny:
        files = [bench.data / "annotations" / "charades" / name for name in CHARADES]
        datasets = [read_corpus(files[:count], []) for count in (1, 2)]
    else:
        datasets = map(make_dataset, (400, 500) if bench.is_tiny else (1_800, 8_000))
    origin = "Charades-STA's test sentences, and all of them" if is_real else "Generated sentences"
    return origin, [(own.queries, _workspace(bench, own)) for own in datasets]


def _workspace(bench, dataset):
    folder = bench.fresh(f"corpus-{len(dataset.queries)}")
    rows = [
        (query.video, *query.spans[0], query.sentence, dataset.videos[query.video].duration_seconds)
        for query in dataset.queries
    ]
    table = workspace.write_table(folder, ("video", "start", "end", "sentence", "duration"), rows)
    settings = {"annotations": table, "visual": "features", "split": {"source": "regenerated"}}
    workspace.write_params(
        folder, "grounding", ["constant"], settings, extractors={"features": workspace.IMPORTED}
    )
    workspace.stage(folder, "prepare")
    return folder
