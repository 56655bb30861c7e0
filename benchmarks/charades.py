"""Grounding on natural video: CLIP features of a quarter of Charades-CG, through `dvc repro`.

python -m benchmarks.charades                                  every model, with three seeds
python -m benchmarks.charades --models visa vslnet --seeds 0   a part; finished stages are not run again
python -m benchmarks.charades --without-text                   as for I3D: no text side, and no labels
python -m benchmarks.charades --full-size                      the papers' sizes and epochs, for a GPU
"""

import argparse
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import yaml

from benchmarks.folds import DATA, print_table, score_cell
from momentgraph.metrics.paired import paired_difference
from momentgraph.models.catalogue import BUILT_IN
from momentgraph.pipeline import layout
from momentgraph.pipeline.workspace import checkout_file, create_workspace
from momentgraph.report.results import Result
from momentgraph.splits.records import COMPOSITIONAL_TESTS
from momentgraph.utils.files import cache_folder, read_json

FOLDER = DATA / "charades_clip"
TEXT_SIDE = "sentence-transformers/clip-ViT-B-32-multilingual-v1"
MODELS = [*(kind.name for kind in BUILT_IN if kind.task == "grounding"), "similarity-8s"]
SETTINGS = {"similarity-8s": {"base": "similarity", "moment_seconds": 8}}
# At their papers' sizes and epochs, these four take a CPU most of a day.
NARROW = {"width": 64, "heads": 4, "schedule": "cosine", "mixed_precision": False}
NARROW_VISA = NARROW | {"layers": 1, "clips_per_segment": 1, "epochs": 6, "learning_rate": 2e-3}
SHORT_RUNS = {
    "visa": NARROW_VISA,
    "visa-assl": NARROW_VISA,
    "vslnet": {"epochs": 15, "learning_rate": 3e-4},
    "qd-detr": NARROW | {"epochs": 12, "learning_rate": 1e-3},
}


def parameters(dataset, models, seeds, entries):
    queries = {"annotations": str(FOLDER / "splits"), "split": {"source": "published"}}
    frames = {"base": "imported", "path": str(FOLDER / "features.hdf5"), "trained_on": ["WIT"]}
    return {
        "events": {"datasets": [], "models": []},
        "grounding": {"datasets": [dataset], "models": models},
        "seeds": seeds,
        "datasets": {
            "with-text": queries | dict.fromkeys(["visual", "actions", "objects"], "frames"),
            "without-text": queries | {"visual": "frames-alone"},
        },
        "extractors": {
            "words": {"base": "sentence-transformer", "weights": TEXT_SIDE},
            "frames": frames | {"text": "words"},
            "frames-alone": frames,
        },
        "models": SETTINGS | entries,
    }


def reproduce(folder, params):
    """Run every stage that is not up to date. DVC keeps the earlier runs of other models."""
    if not (folder / "dvc.yaml").exists():
        create_workspace(folder, params=None, videos=None)
    (folder / "dvc.yaml").write_text(checkout_file("dvc.yaml"))
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["dvc", "repro"], cwd=folder, env=os.environ | {"PATH": path}, stdout=sys.stderr)
    if done.returncode:
        sys.exit(done.returncode)


def print_results(results, other):
    """`results` maps each model's name to its seeds' results."""
    for column, title in (("r1_0.5", "R@1 at 0.5"), ("r1_0.7", "R@1 at 0.7"), ("miou", "mIoU")):
        rows = {}
        for name, seeds in results.items():
            scores = [[own.metrics[split]["total"][column] for own in seeds] for split in COMPOSITIONAL_TESTS]
            rows[name] = [*map(score_cell, scores), score_cell(np.mean(scores, axis=0))]
        print_table(f"{title}, ± the deviation over seeds:", [*COMPOSITIONAL_TESTS, "mean"], rows)
    gains = {
        name: [_gain(seeds, results[other], split) for split in COMPOSITIONAL_TESTS]
        for name, seeds in results.items()
        if name != other
    }
    title = f"R@1 at 0.5 less {other}'s, with 95% intervals from resampling videos and seeds:"
    if gains:
        print_table(title, COMPOSITIONAL_TESTS, gains)


def _gain(ours, theirs, split):
    items = ours[0].outcomes[split]
    hits = ([[own.outcomes[split][item].score for item in items] for own in side] for side in (ours, theirs))
    gain = paired_difference(*hits, [outcome.video for outcome in items.values()])
    return f"{gain.mean:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", help="the first is the one that the others are compared with")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--without-text", action="store_true")
    parser.add_argument("--full-size", action="store_true")
    parser.add_argument("--settings", type=yaml.safe_load, default={}, help="params.yaml's `models`, as YAML")
    parser.add_argument("--workspace", type=Path, default=cache_folder() / "benchmarks" / "charades")
    options = parser.parse_args()
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing; set MOMENTGRAPH_TEST_DATA to the folder above it")
    dataset = "without-text" if options.without_text else "with-text"
    usable = [name for name in MODELS if not (name.startswith("similarity") and options.without_text)]
    models = options.models or list(dict.fromkeys(["constant", *usable]))
    entries = ({} if options.full_size else SHORT_RUNS) | options.settings
    reproduce(options.workspace, parameters(dataset, models, options.seeds, entries))
    with chdir(options.workspace):
        results = {
            name: [read_json(layout.Run(dataset, name, seed).result, Result) for seed in options.seeds]
            for name in models
        }
    print_results(results, models[0])
    print(f"\nThe full report is {options.workspace / layout.PAGE}")


if __name__ == "__main__":
    main()
