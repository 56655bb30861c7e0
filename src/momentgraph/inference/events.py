"""Class names to the spans in which each is both heard and seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.merging import BACKGROUND_LABELS, keyword
from momentgraph.features.stream import TextTable
from momentgraph.features.text import TextEncoder
from momentgraph.inference.answers import Answer, Span
from momentgraph.inference.event_windows import predict_in_windows
from momentgraph.inference.loading import Setup
from momentgraph.inference.video import Watcher
from momentgraph.metrics.events import runs_by_class
from momentgraph.models.settings import TrainingSettings
from momentgraph.tasks.events.examples import ClipExample, prompt_texts, prompts_for, scored_segments
from momentgraph.utils.errors import InputError

ANY_LENGTH = ("training-free", "hschg-plus")


class Spotter:
    def __init__(self, setup: Setup) -> None:
        if not setup.extractors:
            raise InputError(f"the {setup.settings.name} model neither sees nor hears; choose another")
        self.setup, self.watch = setup, Watcher(setup.extractors)
        audio, visual = (setup.extractors[role].text_encoder for role in ("audio", "visual"))
        assert audio
        assert visual
        shared = TextEncoder(visual)
        self.encoders = shared if audio.space() == visual.space() else TextEncoder(audio), shared

    def __call__(self, video: Path, names: Sequence[str]) -> list[Answer]:
        classes = sorted(set(map(keyword, names)))
        if reserved := BACKGROUND_LABELS.intersection(classes):
            raise InputError(f"{min(reserved)!r} stands for the absence of an event; leave it out")
        watched, texts = self.watch(video), prompt_texts(classes)
        prompts = prompts_for(classes, *(TextTable(texts, encode(texts)) for encode in self.encoders))
        times = scored_segments(watched.duration_seconds, self.setup.extractors["visual"].step_seconds)
        clip = ClipExample(
            watched.streams["audio"].on_grid(times), watched.streams["visual"].on_grid(times), prompts
        )
        runs = runs_by_class(self._predict(video, clip, times).tolist())
        positions = {name: position for position, name in enumerate(classes)}
        labels = {name: positions[keyword(name)] for name in names}
        return [
            {"query": name, "spans": _spans(clip, times, label, runs.get(label, []))}
            for name, label in labels.items()
        ]

    def _predict(self, video: Path, clip: ClipExample, times: NDArray[np.float64]) -> NDArray:
        setup = self.setup
        is_long, reads_any_length = times[-1, 1] > setup.whole_seconds, setup.settings.name in ANY_LENGTH
        if is_long and isinstance(setup.settings, TrainingSettings):
            setup.announce_length(video, in_windows=not reads_any_length)
        if reads_any_length or not is_long:
            return setup.model.predict([clip])[0]
        step = setup.extractors["visual"].step_seconds
        return predict_in_windows(setup.model, clip, max(2, round(setup.window_seconds / step)))


def _spans(clip: ClipExample, times: NDArray, label: int, runs: Sequence[tuple[int, int]]) -> list[Span]:
    """The models decide without a confidence, so spans are ranked by their similarity to the class's name."""
    similarity = (clip.audio @ clip.prompts.audio[label] + clip.visual @ clip.prompts.visual[label]) / 2
    spans = [
        Span(
            start=float(times[first, 0]),
            end=float(times[after - 1, 1]),
            score=float(similarity[first:after].mean()),
        )
        for first, after in runs
    ]
    return sorted(spans, key=lambda span: -span["score"])
