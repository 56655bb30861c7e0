"""Compare `momentgraph score` with QVHighlights' own scorer, in its figures and in its speed.

    python -m benchmarks.official_scorer CHECKOUT

CHECKOUT is a copy of github.com/jayleicn/moment_detr, whose scorer needs scikit-learn. The predictions are
Moment-DETR's, from that copy, without the saliency scores that we do not score.
"""

import io
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.sides import ENTRY_POINT
from momentgraph.pipeline.scoring import score_file

REPEATS = 3
NAMES = {"r1_0.5": "R1@0.5", "r1_0.7": "R1@0.7", "map": "mAP", "map_0.5": "mAP@0.5", "map_0.75": "mAP@0.75"}
# Each changes a query's (10, 3) spans.
VARIANTS = {
    "as published": lambda spans, random: spans,
    "out of order": lambda spans, random: random.permutation(spans),
    "tied scores": lambda spans, random: np.column_stack([spans[:, :2], spans[:, 2].round()]),
    "off the grid": lambda spans, random: (spans + random.normal(0, [1, 1, 0], spans.shape)).round(1),
    "1 to 20 spans": lambda spans, random: np.concatenate([spans, spans[::-1]])[: random.integers(1, 21)],
}


def timed(work):
    """The median seconds by the clock, and of CPU with all child processes."""

    def now():
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return np.array([time.perf_counter(), sum(own.ru_utime + own.ru_stime for own in usages)])

    def once():
        started = now()
        work()
        return now() - started

    return [median(times) for times in zip(*(once() for _ in range(REPEATS)), strict=True)]


def main(checkout, file):
    sys.path.insert(0, str(checkout))
    from standalone_eval import eval as official

    truth = checkout / "data/highlight_val_release.jsonl"
    published = official.load_jsonl(checkout / "standalone_eval/sample_val_preds.jsonl")

    def ours():
        return score_file(file, [truth], None, clip=True, by_type=None)[0]["val"]["total"]

    def theirs():
        with redirect_stdout(io.StringIO()):
            return official.eval_submission(*map(official.load_jsonl, (file, truth)), verbose=False)["brief"]

    for name, change in reversed(VARIANTS.items()):
        random = np.random.default_rng(0)
        with file.open("w") as lines:
            for row in published:
                spans = change(np.array(row["pred_relevant_windows"]), random).tolist()
                named = {key: row[key] for key in ("qid", "query", "vid")}
                print(json.dumps(named | {"pred_relevant_windows": spans}), file=lines)
        own, other = ours(), theirs()
        pairs = (f"{key} {own[key]:.2f} / {other[f'MR-full-{NAMES[key]}']:.2f}" for key in NAMES)
        print(f"{name}, ours / official: {', '.join(pairs)}", flush=True)

    def command(*arguments):
        path = os.pathsep.join([str(checkout), *filter(None, [os.environ.get("PYTHONPATH")])])
        environment = os.environ | {"PYTHONPATH": path}
        return lambda: subprocess.run(
            [sys.executable, *arguments], env=environment, check=True, capture_output=True
        )

    script = "-m", "standalone_eval.eval", "--submission_path", file, "--gt_path", truth, "--not_verbose"
    commands = (
        command("-c", ENTRY_POINT, "score", file, "--annotations", truth),
        command(*script, "--save_path", file.with_name("scores.json")),
    )
    for name, sides in (("From Python, with reading", (ours, theirs)), ("As commands", commands)):
        for clock, own, other in zip(("clock", "CPU"), *map(timed, sides), strict=True):
            print(f"{name}, {clock}: {own:.3f} s against {other:.2f} s, {other / own:.1f} times as fast")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch, "predictions.jsonl"))
