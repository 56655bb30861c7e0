"""Finding the spans in which each class occurs in a new video or sound file."""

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
from momentgraph.tasks.events.examples import (
    ClipBuilder,
    ClipExample,
    present_spans,
    prompt_texts,
    scored_segments,
)
from momentgraph.utils.errors import InputError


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
        scores = predict_in_windows(loaded.model, clip, length if in_windows else len(clip))
        # Each model scores on a scale of its own, so spans are ranked by similarity to the class's name.
        similarity = np.mean(
            [np.asarray(clip.streams[n]) @ own.T for n, own in clip.prompts.by_stream.items()], axis=0
        )
        spans: dict[str, list[ScoredSpan]] = {name: [] for name in classes}
        for label, start, end, score in sorted(
            present_spans(scores > 0, similarity, times), key=lambda s: -s[3]
        ):
            spans[classes[label]].append(ScoredSpan(start=start, end=end, score=score))
        return [{"query": name, "spans": spans[keyword(name)]} for name in dict.fromkeys(names)]


def predict_in_windows(model: Model, clip: ClipExample, length: int) -> NDArray[np.float32]:
    """Give each segment its (C,) scores from the window of `length` segments that has it most central."""
    windows = window_rows(len(clip), length, hop=length // 2)
    answers = model.predict([clip[rows] for rows in windows])
    scores, margins = np.zeros((len(clip), answers[0].shape[1]), np.float32), np.full(len(clip), -1)
    for rows, answer in zip(windows, answers, strict=True):
        margin = np.minimum(np.arange(len(answer)), np.arange(len(answer))[::-1])
        scores[rows] = np.where((margin > margins[rows])[:, None], answer, scores[rows])
        margins[rows] = np.maximum(margin, margins[rows])
    return scores
