"""Open-vocabulary events: training sees the prompts of its own classes, and evaluation those of all."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip, Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.metrics.events import score_videos, summarise
from momentgraph.metrics.paired import Outcome
from momentgraph.splits.records import TRAIN, Splits
from momentgraph.tasks.base import Evaluation, Task, footage_by_id
from momentgraph.tasks.events.examples import (
    TRAINING_SEGMENTS,
    ClipBuilder,
    ClipExample,
    class_names,
    scored_segments,
)
from momentgraph.utils.intervals import runs_by_class

NO_ANSWER = -1  # matches no class, background included


class EventTask(Task[ClipExample]):
    selection_metric = "avg"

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
        self.footage = footage_by_id({v.id: v.duration_seconds for v in dataset.videos.values()}, stores)
        self.texts, self.step_seconds = texts, stores["visual"].index.identity.settings["step_seconds"] or 1.0
        self.widths = {name: store.width for name, store in stores.items()}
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

    def score(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        """Score seen and unseen clips. One is unseen if any of its classes is absent from training."""
        clips, examples, seen = self.clips[split], self.examples(split), set(self.seen)
        videos = score_videos(
            [answers.get(clip.id, [NO_ANSWER]) for clip in clips],
            [np.asarray(examples[clip.id].targets) if clip.id in answers else [0] for clip in clips],
        )
        is_seen = np.array([seen.issuperset(clip.labels) for clip in clips])
        is_covered = np.array([clip.id in answers for clip in clips])
        groups = {"seen": is_seen, "unseen": ~is_seen, "total": np.ones_like(is_seen)}
        return Evaluation(
            {
                name: summarise(videos[held])
                | {"items": int(held.sum()), "covered": int(is_covered[held].sum())}
                for name, held in groups.items()
                if held.any()
            },
            {clip.id: self._spans(clip, answers[clip.id]) for clip in clips if clip.id in answers},
            {
                clip.id: Outcome(clip.video, ("seen" if own else "unseen", "total"), float(scores.mean()))
                for clip, own, scores in zip(clips, is_seen, videos, strict=True)
            },
        )

    def _spans(self, clip: Clip, answer: NDArray) -> list[dict[str, object]]:
        times = scored_segments(self.footage[clip.video].duration_seconds, self.step_seconds)
        runs = sorted((run, label) for label, runs in runs_by_class(answer.tolist()).items() for run in runs)
        return [
            {"label": self.classes[label], "start": times[first, 0], "end": times[after - 1, 1]}
            for (first, after), label in runs
            if label < len(self.classes)
        ]
