"""Events on natural video: Charades' 157 timed actions, a quarter of them unseen, on CLIP features.

python -m benchmarks.charades_events [--models NAME ...] [--seeds N ...] [--workspace DIR]
"""

import argparse
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.charades import FOLDER, TEXT_SIDE
from benchmarks.event_comparison import log, one_at_a_time
from benchmarks.folds import print_table, score_cell
from momentgraph.models.settings import TrainingSettings
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.loading import load_plans
from momentgraph.stages import embed, extract, prepare, split
from momentgraph.training.loop import train

MODELS = ("background", "training-free", "centred", "hschg-plus")
COLUMNS = [("frame_map", group) for group in ("seen", "unseen", "total")]
COLUMNS += [(name, "total") for name in ("event_map", "llp_seg", "llp_eve")]


def open_task(models):
    """Run the stages up to training in the current folder."""
    dataset = {"annotations": str(FOLDER / "actions.csv"), "visual": "frames", "audio": "none"}
    frames = {
        "base": "imported",
        "path": str(FOLDER / "features.hdf5"),
        "trained_on": ["WIT"],
        "text": "words",
    }
    params = {
        "events": {"datasets": ["actions"], "models": list(models)},
        "datasets": {"actions": dataset},
        "extractors": {"words": {"base": "sentence-transformer", "weights": TEXT_SIDE}, "frames": frames},
    }
    Path("params.yaml").write_text(yaml.safe_dump(params))
    plan = load_plans()["actions"]
    if not Path("data/text/actions/visual.safetensors").exists():
        prepare.run(plan)
        split.run(plan)
        extract.run(plan, "visual")
        embed.run(plan, "visual")
    return plan, Inputs(plan).task


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--workspace", type=Path, help="an empty folder that keeps the features")
    options, runs = parser.parse_args(), {}
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing; set MOMENTGRAPH_TEST_DATA to the folder above it")
    with TemporaryDirectory() as scratch, chdir(options.workspace or scratch):
        plan, task = open_task(options.models)
        for name in options.models:
            seeds = options.seeds if isinstance(plan.model(name), TrainingSettings) else [0]
            models = (train(plan.model(name), task, seed, log) for seed in seeds)
            runs[name] = [task.evaluate(model.predict, "test").scores for model in models]
            if name == "centred":
                runs["centred, on one video"] = [task.evaluate(one_at_a_time(task, name), "test").scores]
    rows = {
        name: [score_cell([seed[group][metric] for seed in seeds]) for metric, group in COLUMNS]
        for name, seeds in runs.items()
    }
    print_table("Test scores, ± the deviation over seeds:", [", ".join(own) for own in COLUMNS], rows)


if __name__ == "__main__":
    main()
