"""The scores as the benchmarks define them, written for clarity: on sets of segments, and in fractions."""

from fractions import Fraction
from statistics import mean


def runs(labels, label):
    found = []
    for t, own in enumerate(labels):
        if own == label:
            if t == 0 or labels[t - 1] != label:
                found.append(set())
            found[-1].add(t)
    return found


def has_match(run, others):
    return any(Fraction(len(run & other), len(run | other)) >= Fraction(1, 2) for other in others)


def video_scores(predicted, true):
    """Acc, Seg and Eve. Matches are counted from either side, as the official code does."""
    segment_f1, event_f1 = [], []
    for label in {*predicted, *true}:
        both = sum(p == label and y == label for p, y in zip(predicted, true, strict=True))
        segment_f1.append(Fraction(2 * both, predicted.count(label) + true.count(label)))
        ours, theirs = runs(predicted, label), runs(true, label)
        found = sum(has_match(run, theirs) for run in ours)
        missed = sum(not has_match(run, ours) for run in theirs)
        event_f1.append(Fraction(2 * found, 2 * found + (len(ours) - found) + missed))
    accuracy = mean(Fraction(p == y) for p, y in zip(predicted, true, strict=True))
    return accuracy, mean(segment_f1), mean(event_f1)


def event_scores(predicted, true):
    acc, seg, eve = (100 * mean(own) for own in zip(*map(video_scores, predicted, true), strict=True))
    return {"acc": acc, "seg": seg, "eve": eve, "avg": (acc + seg + eve) / 3}


def iou(first, second):
    """Of spans in whole seconds, by counting the seconds."""
    ours, theirs = set(range(*first)), set(range(*second))
    return Fraction(len(ours & theirs), len(ours | theirs) or 1)


def nearest_iou(guess, spans):
    return Fraction(0) if guess is None else max(iou(guess, span) for span in spans)


def recalls(rank, ious):
    return {
        f"r{rank}_{least}": 100 * mean(Fraction(iou >= Fraction(least)) for iou in ious)
        for least in ("0.3", "0.5", "0.7")
    }


def grounding_scores(predicted, true):
    ious = list(map(nearest_iou, predicted, true))
    return recalls(1, ious) | {"miou": 100 * mean(ious)}


def float_iou(first, second):
    """Of spans in any seconds, in VSLNet's arithmetic: float64, and overlap over hull with no tolerance."""
    overlap = min(first[1], second[1]) - max(first[0], second[0])
    return overlap / (max(first[1], second[1]) - min(first[0], second[0])) if overlap > 0 else 0.0


def float_scores(predicted, true):
    ious = list(map(float_iou, predicted, true))
    hits = {f"r1_{least}": 100 * mean(iou >= least for iou in ious) for least in (0.3, 0.5, 0.7)}
    return hits | {"miou": 100 * mean(ious)}


def average_precision(answer, true, threshold):
    """QVHighlights' AP of one query: its first ten spans by score, each taking the nearest free true span."""
    free, hits = list(true), []
    for start, end, _ in sorted(answer[:10], key=lambda span: -span[2]):
        overlaps = [max(0, min(end, last) - max(start, first)) for first, last in free]
        ious = [
            own and own / ((end - start) + (b - a) - own) for own, (a, b) in zip(overlaps, free, strict=True)
        ]
        hits.append(max(ious, default=0) >= threshold)
        if hits[-1]:
            del free[max(range(len(free)), key=lambda at: (ious[at], at))]
    precisions = [Fraction(sum(hits[:rank]), rank) for rank in range(1, len(hits) + 1)]
    return float(sum(max(precisions[rank:]) for rank, hit in enumerate(hits) if hit) / len(true))
