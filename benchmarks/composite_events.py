"""Event models on clips assembled from real sounds and pictures, through xclip and bound-audio.

python -m benchmarks.composite_events [--models NAME ...] [--workspace DIR]

Two of the six classes are unseen, and each pair takes its turn. The last line printed is JSON.
"""

import argparse
import json
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.composite_clips import CLASSES, assemble
from benchmarks.event_comparison import MODELS, measure, print_scores
from benchmarks.event_simulator import shared_data
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.loading import load_plans
from momentgraph.stages import bind, embed, extract, prepare, split
from momentgraph.tasks.events.task import EventTask

DATASET = {
    "videos": "videos",
    "annotations": "events.csv",
    "pool": "pool",
    "visual": "xclip",
    "audio": "bound-audio",
}
CHECKOUT = Path(__file__).resolve().parents[1]


def tasks(data):
    """Run the stages up to training in the current folder, and yield a task for each unseen pair."""
    params = {
        "events": {"datasets": ["composites"], "models": ["hschg"]},
        "datasets": {"composites": DATASET},
    }
    Path("params.yaml").write_text(yaml.safe_dump(params))
    plan = load_plans()["composites"]
    if not Path("data/text/composites/audio.safetensors").exists():
        assemble(data, Path())
        prepare.run(plan)
        split.run(plan)
        extract.run(plan, "visual")
        bind.run(plan)
        extract.run(plan, "audio")
        for role in ("visual", "audio"):
            embed.run(plan, role)
    inputs = Inputs(plan)
    for first in range(3):
        unseen = list(CLASSES)[first::3]
        kept = tuple(clip.id for clip in inputs.task.clips["train"] if clip.labels[0] not in unseen)
        splits = replace(inputs.splits, members=inputs.splits.members | {"train": kept})
        yield EventTask(inputs.annotated, splits, inputs.stores, inputs.texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--workspace", type=Path, help="an empty folder that keeps the clips and features")
    arguments, data = parser.parse_args(), shared_data().resolve()
    # The settings that params.yaml ships for a few hundred videos.
    changes = yaml.safe_load((CHECKOUT / "params.yaml").read_text())["datasets"]["demo-events"][
        "model_defaults"
    ]
    with TemporaryDirectory() as scratch, chdir(arguments.workspace or scratch):
        turns = [measure(task, arguments.models, changes, seed) for seed, task in enumerate(tasks(data))]
    scores = {
        m: {key: sum(t[m][key] for t in turns) / len(turns) for key in own} for m, own in turns[0].items()
    }
    print_scores("Composites, the mean of three choices of unseen classes", scores)
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
