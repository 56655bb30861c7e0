"""Open-vocabulary events: training sees the prompts of its own classes, and evaluation those of all."""

import math
from collections.abc import Mapping
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip, Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.metrics.events import summarise
from momentgraph.metrics.paired import Outcome
from momentgraph.splits.records import TRAIN, VALIDATION, Splits
from momentgraph.tasks.base import Evaluation, Predict, Task, footage_by_id
from momentgraph.tasks.events.examples import (
    TRAINING_SEGMENTS,
    ClipBuilder,
    ClipExample,
    class_names,
    leading,
    scored_segments,
    segment_targets,
)
from momentgraph.tasks.events.scoring import (
    AnsweredClip,
    class_means,
    class_scores,
    frame_precisions,
    video_scores,
)


def _has_overlaps(clip: Clip) -> bool:
    """Whether events of two classes overlap."""
    end, label = 0.0, None  # of the event that lasts longest so far
    for event in sorted(clip.events, key=lambda event: event.span):
        if event.span[0] < end and event.label != label:
            return True
        if event.span[1] > end:
            end, label = event.span[1], event.label
    return False


class EventTask(Task[ClipExample]):
    def __init__(
        self,
        dataset: Dataset,
        splits: Splits,
        stores: Mapping[str, StreamStore],
        texts: Mapping[str, TextTable],
    ) -> None:
        clips = {clip.id: clip for clip in dataset.clips}
        self.clips = {split: [clips[video] for video in members] for split, members in splits.members.items()}
        self.classes, self.seen = class_names(dataset.clips), class_names(self.clips[TRAIN])
        self.durations = {video.id: video.duration_seconds for video in dataset.videos.values()}
        self.footage = footage_by_id(self.durations, stores)
        self.texts, self.step_seconds = texts, leading(stores).index.identity.settings["step_seconds"] or 1.0
        self.widths = {name: store.width for name, store in stores.items()}
        # Avg asks for every class of a segment at once, which says little where most hold several.
        self.selection_metric = "frame_map" if any(map(_has_overlaps, self.clips[TRAIN])) else "avg"
        self._examples: dict[str, dict[str, ClipExample]] = {}

    def examples(self, split: str) -> dict[str, ClipExample]:
        if split not in self._examples:
            build = ClipBuilder(self.seen if split == TRAIN else self.classes, self.texts, self.step_seconds)
            usable = (clip for clip in self.clips[split] if clip.video in self.footage)
            self._examples[split] = {clip.id: build(self.footage[clip.video], clip.events) for clip in usable}
        return self._examples[split]

    def training_examples(self) -> list[ClipExample]:
        """The training clips, with long ones cut into even pieces, so that a batch's memory has a bound."""
        pieces = []
        for clip in super().training_examples():
            edges = np.linspace(0, len(clip), math.ceil(len(clip) / TRAINING_SEGMENTS) + 1).astype(int)
            pieces += [clip[first:after] for first, after in pairwise(edges)]
        return pieces

    def validate(self, predict: Predict[ClipExample]) -> float:
        examples = self.examples(VALIDATION)
        answers = dict(zip(examples, predict(list(examples.values())), strict=True))
        clips = self._answered(VALIDATION, answers)
        if self.selection_metric == "frame_map" and (precisions := frame_precisions(clips)):
            return fmean(precisions.values())
        return summarise(video_scores(clips))["avg"]

    def score(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        """Score the seen and the unseen, from each clip's (T, C) scores.

        A video's scores count as unseen if any of its classes is absent from training, and a class's
        scores, which are taken over all the split's videos, if that class is.
        """
        clips, seen = self._answered(split, answers), set(self.seen)
        videos, classes = video_scores(clips), class_scores(clips, self.classes)
        is_seen = np.array([seen.issuperset(own.clip.labels) for own in clips])
        is_covered = np.array([own.scores is not None for own in clips])
        groups = {
            "seen": (is_seen, classes.keys() & seen),
            "unseen": (~is_seen, classes.keys() - seen),
            "total": (np.ones_like(is_seen), set(classes)),
        }
        return Evaluation(
            {
                name: (summarise(videos[held]) if held.any() else {})
                | class_means(classes[label] for label in labels)
                | {"items": int(held.sum()), "covered": int(is_covered[held].sum())}
                for name, (held, labels) in groups.items()
                if held.any() or labels
            },
            {
                own.clip.id: [
                    {"label": self.classes[label], "start": start, "end": end}
                    for label, start, end, _ in own.spans
                ]
                for own in clips
                if own.scores is not None
            },
            {
                own.clip.id: Outcome(own.clip.video, ("seen" if known else "unseen", "total"), float(average))
                for own, known, average in zip(clips, is_seen, videos[:, :3].mean(axis=1), strict=True)
            },
        )

    def _answered(self, split: str, answers: Mapping[str, NDArray]) -> list[AnsweredClip]:
        answered, examples = [], self.examples(split)
        for clip in self.clips[split]:
            # A video that is missing has no duration, and its events are missed all the same.
            seconds = self.durations[clip.video] or max(
                [self.step_seconds, *(e.span[1] for e in clip.events)]
            )
            times = scored_segments(seconds, self.step_seconds)
            known = examples[clip.id].targets if clip.id in examples else None
            targets = segment_targets(clip.events, times, self.classes) if known is None else known
            answered.append(AnsweredClip(clip, times, targets, answers.get(clip.id)))
        return answered
