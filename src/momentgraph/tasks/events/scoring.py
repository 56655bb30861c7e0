"""Every score of a split's answers: for each video, and for each class. Shapes: T segments, C classes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip
from momentgraph.metrics import detection
from momentgraph.metrics.events import score_overlapping
from momentgraph.tasks.events.examples import present_spans

REPORTED_IOUS = slice(4, None)  # UnAV-100 prints those from 0.5 up, beside the mean of all


@dataclass(frozen=True)
class AnsweredClip:
    clip: Clip
    times: NDArray[np.float64]  # (T, 2)
    targets: NDArray[np.bool_]  # (T, C)
    scores: NDArray | None  # (T, C), above 0 where a class is said to be present; None without an answer

    @cached_property
    def spans(self) -> list[tuple[int, float, float, float]]:
        """The class, start, end and score of each predicted event."""
        return [] if self.scores is None else present_spans(self.scores > 0, self.scores, self.times)


def video_scores(clips: Sequence[AnsweredClip]) -> NDArray[np.float64]:
    """Compute the (N, 5) scores of `score_overlapping`. A clip without an answer gets zeros."""
    scores = np.zeros((len(clips), 5))
    if predicted := {row: own.scores > 0 for row, own in enumerate(clips) if own.scores is not None}:
        scores[[*predicted]] = score_overlapping([*predicted.values()], [clips[r].targets for r in predicted])
    return scores


def frame_precisions(clips: Sequence[AnsweredClip]) -> dict[int, float]:
    """Compute the average precision, in percent, of each class that some segment holds."""
    none = np.zeros((0, clips[0].targets.shape[1]), bool)
    scores = np.concatenate([none, *(own.scores for own in clips if own.scores is not None)])
    targets = np.concatenate([none, *(own.targets for own in clips if own.scores is not None)])
    missed = np.concatenate([none, *(own.targets for own in clips if own.scores is None)]).sum(axis=0)
    return {
        label: 100 * detection.frame_average_precision(scores[:, label], targets[:, label], missed[label])
        for label in np.flatnonzero(targets.sum(axis=0) + missed).tolist()
    }


def class_scores(clips: Sequence[AnsweredClip], classes: Sequence[str]) -> dict[str, dict[str, float]]:
    """Score each class that has an event in these clips, in percent."""
    spans: dict[str, dict[int, tuple[list, list]]] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for row, own in enumerate(clips):
        for label, *span in own.spans:
            spans[classes[label]][row][0].append(span)
        for event in own.clip.events:
            spans[event.label][row][1].append(event.span)
    frame_maps = {classes[label]: value for label, value in frame_precisions(clips).items()}
    scores = {}
    for name, by_video in spans.items():
        videos = [(np.reshape(own, (-1, 3)), np.reshape(true, (-1, 2))) for own, true in by_video.values()]
        if any(len(true) for _, true in videos):
            precisions = 100 * detection.event_average_precisions(videos)
            reported = zip(detection.IOUS[REPORTED_IOUS], precisions[REPORTED_IOUS].tolist(), strict=True)
            scores[name] = {
                **({"frame_map": frame_maps[name]} if name in frame_maps else {}),
                "event_map": float(precisions.mean()),
                **{f"event_map_{threshold:.1f}": value for threshold, value in reported},
                "dcase_seg": 100 * detection.dcase_segment_f1(videos),
                "dcase_eve": 100 * detection.dcase_event_f1(videos),
            }
    return scores


def class_means(scores: Iterable[dict[str, float]]) -> dict[str, float]:
    """Average each score over the classes that have it."""
    values = defaultdict(list)
    for own in scores:
        for name, value in own.items():
            values[name].append(value)
    return {name: fmean(values[name]) for name in sorted(values)}
