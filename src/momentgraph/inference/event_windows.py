"""Events in a video longer than any that the model has seen."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from momentgraph.features.stream import window_rows
from momentgraph.models.base import Model
from momentgraph.tasks.events.examples import ClipExample


def predict_in_windows(model: Model[ClipExample], clip: ClipExample, length: int) -> NDArray[np.int64]:
    """Class ids for each segment, from the window of `length` segments that has it most central."""
    windows = window_rows(len(clip.visual), length, hop=length // 2)
    parts = [replace(clip, audio=clip.audio[rows], visual=clip.visual[rows]) for rows in windows]
    classes, margins = np.zeros(len(clip.visual), np.int64), np.full(len(clip.visual), -1)
    for rows, answer in zip(windows, model.predict(parts), strict=True):
        margin = np.minimum(np.arange(len(answer)), np.arange(len(answer))[::-1])
        classes[rows] = np.where(margin > margins[rows], answer, classes[rows])
        margins[rows] = np.maximum(margin, margins[rows])
    return classes
