"""Both tasks' scores, beside plain loops that are written from the metrics' definitions."""

from functools import partial
from statistics import fmean

import numpy as np

import momentgraph
from benchmarks.speed import workspace
from benchmarks.speed.sides import Side, elsewhere
from benchmarks.speed.table import Row, counted

SEGMENTS, BACKGROUND = 10, 67
REPEATS = 3  # the median counts, since one call may take only milliseconds


def _runs(labels, label):
    runs = []
    for second, own in enumerate(labels):
        if own == label and second and labels[second - 1] == label:
            runs[-1].add(second)
        elif own == label:
            runs.append({second})
    return runs


def plain_events(predicted, true):
    accuracies, segment_scores, event_scores = [], [], []
    for guess, truth in zip(predicted.tolist(), true.tolist(), strict=True):
        right = [own for own, other in zip(guess, truth, strict=True) if own == other]
        segment_f1s, event_f1s = [], []
        for label in {*guess, *truth}:
            segment_f1s.append(2 * right.count(label) / (guess.count(label) + truth.count(label)))
            found, real = _runs(guess, label), _runs(truth, label)
            matches = sum(any(len(run & other) / len(run | other) >= 0.5 for other in real) for run in found)
            event_f1s.append(2 * matches / (len(found) + len(real)))
        accuracies.append(len(right) / len(truth))
        segment_scores.append(fmean(segment_f1s))
        event_scores.append(fmean(event_f1s))
    scores = {"acc": fmean(accuracies), "seg": fmean(segment_scores), "eve": fmean(event_scores)}
    return {name: 100 * score for name, score in (scores | {"avg": fmean(scores.values())}).items()}


def plain_grounding(predicted, true):
    ious = []
    for (start, end), (true_start, true_end) in zip(predicted.tolist(), true.tolist(), strict=True):
        overlap = min(end, true_end) - max(start, true_start)
        ious.append(max(overlap, 0) / (max(end, true_end) - min(start, true_start)))
    recalls = {f"r1_{least}": 100 * fmean([iou >= least for iou in ious]) for least in (0.3, 0.5, 0.7)}
    return recalls | {"miou": 100 * fmean(ious)}


def _labels(count):
    """One event in each clip, and predictions that get a fifth of the segments wrong."""
    random = np.random.default_rng(0)
    start, end = np.sort(random.integers(SEGMENTS + 1, size=(2, count, 1)), axis=0)
    is_inside = (start <= np.arange(SEGMENTS)) & (np.arange(SEGMENTS) < end)
    true = np.where(is_inside, random.integers(BACKGROUND, size=(count, 1)), BACKGROUND)
    return np.where(random.random(true.shape) < 0.2, random.integers(BACKGROUND, size=(count, 1)), true), true


def _spans(count):
    return np.sort(np.random.default_rng(0).uniform(0, 30, (2, count, 2)))


def _ours(name):
    return getattr(momentgraph, name)


def _median(side, arguments):
    return sorted((side(*arguments) for _ in range(REPEATS)), key=lambda own: own.seconds)[REPEATS // 2]


def python_rows(bench):
    for name, plain, make, noun, counts in (
        ("score_events", plain_events, _labels, "clip", (500, 50_000)),
        ("score_grounding", plain_grounding, _spans, "span", (500, 200_000)),
    ):
        with Side(_ours, name) as ours, Side(partial, plain) as peer:
            for count in (20, 200) if bench.is_tiny else counts:
                timing, theirs = (_median(side, make(count)) for side in (ours, peer))
                gap = max(abs(score - theirs.result[key]) for key, score in timing.result.items())
                yield Row(
                    counted(count, noun),
                    "Python",
                    timing,
                    "plain loops",
                    theirs,
                    f"within {max(gap, 1e-12):.0e}",
                )


def rows(bench):
    from benchmarks.speed import generated  # its libraries would count in both sides' memory

    yield "Generated answers. The stage reads the features, and lets `background` answer, before it scores."
    yield from python_rows(bench)
    for count in (2, 4) if bench.is_tiny else (500, 5_820):
        folder = elsewhere(generated.write_events, bench.fresh("scoring"), 2, count)
        workspace.stage(folder, "train", "background", 0)
        yield Row(counted(count, "clip"), "stage", workspace.stage(folder, "evaluate", "background", 0))
