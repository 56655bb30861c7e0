"""Grounding on QVHighlights' validation queries, with a caption for every 2 s in place of the video.

python benchmarks/captions.py                                     the table, cross-validated by YouTube id
python benchmarks/captions.py --predict-on QUERIES CAPTIONS OUT   visa-plus's span for each new query
"""

import argparse
import json
import sys
from itertools import count
from pathlib import Path

if not __package__:  # run as a file, where the repository's root is not on the path
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from benchmarks.caption_data import CAPTION_SECONDS, ENCODER, read_corpus
from benchmarks.folds import DATA, TEST, cross_validate, fold_splits, print_gains, print_scores, splits_for
from momentgraph.models.base import build_model
from momentgraph.models.catalogue import BLIND_MODELS
from momentgraph.pipeline.plan import find_model
from momentgraph.splits.records import VALIDATION, Splits
from momentgraph.training.loop import fit, train
from momentgraph.utils.devices import pick_device
from momentgraph.utils.errors import InputError

FOLDER = DATA / "qvhighlights_captions"
# Far below the paper's sizes, so that thirty runs take minutes on a CPU.
SMALL_VISA = {
    "width": 64,
    "heads": 2,
    "layers": 1,
    "segment_seconds": 8,
    "clips_per_segment": 1,
    "epochs": 4,
    "learning_rate": 3e-4,
    "aligned_start": True,
    "span_from": "spread",
}
SETTINGS = {
    "visa": SMALL_VISA,
    "visa-assl": SMALL_VISA,
    "visa-plus": {"segment_seconds": CAPTION_SECONDS, "epochs": 8},
}
MODELS = [*BLIND_MODELS, "similarity", "visa", "visa-assl", "visa-plus"]
COMPARED = [("visa-plus", "similarity"), ("visa-assl", "constant"), ("visa-assl", "visa")]


def shared_corpus():
    files = FOLDER / "highlight_val_release.jsonl", FOLDER / "captions_val.zip"
    if not all(file.is_file() for file in files):
        raise InputError(
            f"{FOLDER} lacks the queries or captions; set MOMENTGRAPH_TEST_DATA to the folder above"
        )
    return read_corpus(*files)


def print_cross_validation(names, seeds):
    settings = {name: find_model(name, SETTINGS) for name in names}
    corpus = shared_corpus()
    tasks = corpus.tasks(fold_splits(corpus.dataset))
    # visa-plus averages three heads already, and three seeds of it would double the time.
    results = {
        name: cross_validate(tasks, own, seeds[:1] if name == "visa-plus" else seeds)
        for name, own in settings.items()
    }
    print(f"Encoder: {ENCODER}. Scores are in percent, ± their deviation over {len(seeds)} seeds.")
    print_scores(results)
    variants = [(name, "visa-assl") for name in names if name.startswith("visa-assl-")]
    print_gains(results, corpus.dataset, COMPARED + variants)


def train_on_everything(corpus):
    """An eighth of the videos chooses the number of epochs, and then joins the training."""
    settings, records = find_model("visa-plus", SETTINGS), []
    (task,) = corpus.tasks([splits_for(corpus.dataset, [])])
    train(settings, task, seed=0, log=records.append)
    scores = [record["validation"] for record in records]
    settings = settings.model_copy(update={"epochs": scores.index(max(scores)) + 1})
    examples, epochs = [*task.training_examples(), *task.examples(VALIDATION).values()], count()
    model = build_model(settings, task.widths).to(pick_device())
    model.calibrate(loader := model.training_loader(examples))
    fit(model, loader, lambda: next(epochs), seed=0)  # a rising score keeps the last epoch
    return model


def predict_on(queries_file, captions_file, out):
    new = read_corpus(queries_file, captions_file)
    queries = new.dataset.queries
    (task,) = new.tasks([Splits("given", {TEST: tuple(query.id for query in queries)})])
    examples = task.examples(TEST)
    answers = train_on_everything(shared_corpus()).predict(list(examples.values()))
    spans = {query.id: [0.0, new.dataset.videos[query.video].duration_seconds] for query in queries}
    spans |= {item: answer[0, :2].tolist() for item, answer in zip(examples, answers, strict=True)}
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(spans))
    print(f"{len(spans):,} spans in {out}; {len(spans) - len(examples):,} had no captions")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--predict-on", nargs=3, type=Path, metavar=("QUERIES", "CAPTIONS_ZIP", "OUT"))
    parser.add_argument("--models", nargs="+", default=MODELS, help="models or named variants")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    try:
        if options.predict_on:
            predict_on(*options.predict_on)
        else:
            print_cross_validation(options.models, options.seeds)
    except (InputError, FileNotFoundError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
