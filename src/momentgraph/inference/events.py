"""Finding the spans in which each class is both heard and seen in a new video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.merging import BACKGROUND_LABELS, keyword
from momentgraph.features.stream import TextTable, window_rows
from momentgraph.features.text import TextEncoder
from momentgraph.inference.answers import Answer, ScoredSpan
from momentgraph.inference.loading import LoadedModel
from momentgraph.inference.video import VideoReader
from momentgraph.models.base import Model
from momentgraph.tasks.events.examples import ClipBuilder, ClipExample, prompt_texts, scored_segments
from momentgraph.utils.errors import InputError
from momentgraph.utils.intervals import runs_by_class


class EventDetector:
    def __init__(self, loaded: LoadedModel) -> None:
        if not loaded.extractors:
            raise InputError(f"the {loaded.model.settings.name} model neither sees nor hears; choose another")
        self.loaded, self.read = loaded, VideoReader(loaded.extractors, loaded.roles)
        sides = {name: own.text_encoder for name, own in loaded.extractors.items() if own.text_encoder}
        by_space = {side.space(): side for side in sides.values()}
        encoders = {space: TextEncoder(side) for space, side in by_space.items()}
        self.encoders = {name: encoders[side.space()] for name, side in sides.items()}

    def __call__(self, video: Path, names: Sequence[str]) -> list[Answer]:
        loaded, classes = self.loaded, sorted(set(map(keyword, names)))
        if reserved := BACKGROUND_LABELS.intersection(classes):
            raise InputError(f"{min(reserved)!r} stands for the absence of an event; leave it out")
        footage, texts = self.read(video), prompt_texts(classes)
        step = next(iter(loaded.extractors.values())).step_seconds
        tables = {name: TextTable(texts, encode(texts)) for name, encode in self.encoders.items()}
        clip, times = (
            ClipBuilder(classes, tables, step)(footage),
            scored_segments(footage.duration_seconds, step),
        )
        if is_long := times[-1, 1] > loaded.whole_seconds:
            loaded.announce_length(video)
        length = max(2, round(loaded.window_seconds / step))
        in_windows = is_long and not loaded.model.settings.any_length
        runs = runs_by_class(
            predict_in_windows(loaded.model, clip, length if in_windows else len(clip)).tolist()
        )
        # The models decide without a confidence, so spans are ranked by their similarity to the class's name.
        similarity = np.mean(
            [np.asarray(clip.streams[n]) @ own.T for n, own in clip.prompts.by_stream.items()], axis=0
        )
        labels = {name: classes.index(keyword(name)) for name in names}
        return [
            {"query": name, "spans": _spans(runs[own], times, similarity[:, own])}
            for name, own in labels.items()
        ]


def predict_in_windows(model: Model, clip: ClipExample, length: int) -> NDArray[np.int64]:
    """Class ids for each segment, from the window of `length` segments that has it most central."""
    windows = window_rows(len(clip), length, hop=length // 2)
    classes, margins = np.zeros(len(clip), np.int64), np.full(len(clip), -1)
    for rows, answer in zip(windows, model.predict([clip[rows] for rows in windows]), strict=True):
        margin = np.minimum(np.arange(len(answer)), np.arange(len(answer))[::-1])
        classes[rows] = np.where(margin > margins[rows], answer, classes[rows])
        margins[rows] = np.maximum(margin, margins[rows])
    return classes


def _spans(runs: Sequence[tuple[int, int]], times: NDArray, scores: NDArray) -> list[ScoredSpan]:
    spans = [
        ScoredSpan(
            start=float(times[first, 0]),
            end=float(times[after - 1, 1]),
            score=float(scores[first:after].mean()),
        )
        for first, after in runs
    ]
    return sorted(spans, key=lambda span: -span["score"])
