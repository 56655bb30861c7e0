"""Open-vocabulary events: training sees the prompts of its own classes, and evaluation those of all."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Clip, Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.metrics.events import runs_by_class, score_videos, summarise
from momentgraph.metrics.paired import Outcome
from momentgraph.splits.records import TRAIN, Splits
from momentgraph.tasks.base import Evaluation, Task
from momentgraph.tasks.events.examples import (
    TRAINING_SEGMENTS,
    ClipExample,
    Prompts,
    class_names,
    prompts_for,
    scored_segments,
    segment_targets,
)
from momentgraph.tasks.stored import StoredRows

NO_ANSWER = -1  # matches no class, background included


class EventTask(Task[ClipExample]):
    def __init__(
        self,
        dataset: Dataset,
        splits: Splits,
        stores: Mapping[str, StreamStore],
        texts: Mapping[str, TextTable],
    ) -> None:
        self.videos, self.stores, self.texts = dataset.videos, stores, texts
        clips = {clip.id: clip for clip in dataset.clips}
        self.clips = {split: [clips[video] for video in members] for split, members in splits.members.items()}
        self.classes, self.seen = class_names(dataset.clips), class_names(self.clips[TRAIN])
        self.step_seconds = stores["visual"].index.identity.settings["step_seconds"] or 1.0
        self.widths = {role: store.width for role, store in stores.items()}
        self._examples: dict[str, dict[str, ClipExample]] = {}

    def examples(self, split: str) -> dict[str, ClipExample]:
        if split not in self._examples:
            classes = self.seen if split == TRAIN else self.classes
            prompts = prompts_for(classes, self.texts["audio"], self.texts["visual"])
            usable = [
                clip for clip in self.clips[split] if all(clip.video in s for s in self.stores.values())
            ]
            self._examples[split] = {clip.id: self._example(clip, classes, prompts) for clip in usable}
        return self._examples[split]

    def training_examples(self) -> list[ClipExample]:
        """Long videos come in even pieces, so that a batch's memory has a bound."""
        pieces = []
        for clip in super().training_examples():
            length = len(clip.visual)
            edges = np.linspace(0, length, math.ceil(length / TRAINING_SEGMENTS) + 1).astype(int)
            pieces += [clip.piece(first, after) for first, after in pairwise(edges)]
        return pieces

    def _example(self, clip: Clip, classes: Sequence[str], prompts: Prompts) -> ClipExample:
        times = self._times(clip)
        audio, visual = (
            StoredRows(partial(_read, self.stores[role], clip.video, times), range(len(times)))
            for role in ("audio", "visual")
        )
        return ClipExample(audio, visual, prompts, segment_targets(clip.events, times, classes))

    def _times(self, clip: Clip) -> NDArray[np.float64]:
        return scored_segments(self.videos[clip.video].duration_seconds, self.step_seconds)

    def judge(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        """A clip is unseen if any of its classes is absent from training. All classes compete everywhere."""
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
        times = self._times(clip)
        runs = sorted((run, label) for label, runs in runs_by_class(answer.tolist()).items() for run in runs)
        return [
            {"label": self.classes[label], "start": times[first, 0], "end": times[after - 1, 1]}
            for (first, after), label in runs
            if label < len(self.classes)
        ]

    def merit(self, evaluation: Evaluation) -> float:
        return evaluation.scores["total"]["avg"]


def _read(store: StreamStore, video: str, times: NDArray[np.float64]) -> NDArray[np.float32]:
    return store[video].on_grid(times)
