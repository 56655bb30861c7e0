"""Event models on simulated features at OV-AVEBench's size. The last line printed is JSON.

python -m benchmarks.simulated_events [--world NAME] [--models NAME ...] [--epochs N]
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.event_comparison import MODELS, measure, print_scores, scores_of
from benchmarks.event_simulator import ROLES, WORLDS, Space, annotations, simulated_task, unit
from momentgraph.metrics.events import score_overlapping, summarise
from momentgraph.tasks.events.examples import ClipExample

FOLLOWERS = ("centred", "hschg-plus")
PAIRS = 500


def share_with_both(model, clips):
    """The percentage of clips in which both classes are found, each where it is true."""
    found = ((scores > 0) & clip.targets for scores, clip in zip(model.predict(clips), clips, strict=True))
    return 100 * np.mean([own.any(axis=0).sum() == 2 for own in found])


def other_footage(model, task, space):
    """Try a model on what training never showed: clips that hold two classes, and shifted features."""
    clips, random = list(task.examples("test").values()), np.random.default_rng(1)
    space.random, whole = random, [clip for clip in clips if clip.targets.any(axis=1).all()]
    spliced, overlapping = [], []
    while len(spliced) < PAIRS:
        first, second = (whole[row] for row in random.choice(len(whole), 2))
        if (targets := np.r_[first.targets[:5], second.targets[5:]]).any(axis=0).sum() != 2:
            continue
        rows = {role: np.r_[first.streams[role][:5], second.streams[role][5:]] for role in ROLES}
        spliced.append(ClipExample(rows, first.prompts, targets))
        targets = np.zeros_like(targets)
        targets[:7] |= first.targets[0]
        targets[3:] |= second.targets[0]
        overlapping.append(ClipExample(space.showing(targets), first.prompts, targets))
    # As long as the modality's gap, which is nearly all of the rows' mean.
    means = {role: np.mean([clip.streams[role] for clip in clips[::10]], axis=(0, 1)) for role in ROLES}
    shifts = {role: np.linalg.norm(mean) * unit(space.noise(1)) for role, mean in means.items()}

    def shifted(clip):
        return replace(clip, streams={role: unit(clip.streams[role] + shifts[role]) for role in ROLES})

    def alone(clips):
        predicted = [model.predict([clip])[0] > 0 for clip in clips]
        return summarise(score_overlapping(predicted, [clip.targets for clip in clips]))["avg"]

    return {
        "both found in spliced clips": share_with_both(model, spliced),
        "in overlapping ones": share_with_both(model, overlapping),
        "Avg when shifted": scores_of(task, lambda clips: model.predict([*map(shifted, clips)]))["avg"],
        "Avg of a tenth of the clips, each searched alone": alone(clips[::10]),
        "the same when shifted": alone([*map(shifted, clips[::10])]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", choices=WORLDS, default="calibrated")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--epochs", type=int, help="of fine-tuned and hschg, in place of the paper's ten")
    arguments = parser.parse_args()
    changes = {name: {"epochs": arguments.epochs} for name in ("fine-tuned", "hschg") if arguments.epochs}
    with TemporaryDirectory() as folder:
        task = simulated_task(WORLDS[arguments.world], annotations(), Path(folder))
        scores = measure(task, arguments.models, changes, trained=(trained := {}))
        space = Space(WORLDS[arguments.world], len(task.classes))
        trials = {name: other_footage(trained[name], task, space) for name in FOLLOWERS if name in trained}
    print_scores(f"Simulated features, {arguments.world}", scores)
    for name, own in trials.items():
        print(f"{name}: " + "; ".join(f"{trial} {value:.1f}" for trial, value in own.items()))
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
