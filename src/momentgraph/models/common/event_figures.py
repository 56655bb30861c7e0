"""What the event models' figures share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.base import Model
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.events.task import EventTask
from momentgraph.utils.files import atomic

SHOWN_SEGMENTS = 60


def shown_clips(task: EventTask, split: str) -> dict[str, ClipExample]:
    """By name. The first is the most evenly divided between event and background, which shows most."""
    clips = {name: clip.piece(0, SHOWN_SEGMENTS) for name, clip in task.examples(split).items()}
    return dict(sorted(clips.items(), key=lambda item: abs(is_event(item[1]).mean() - 0.5)))


def save_figures(figures: dict[str, Figure], folder: Path) -> None:
    for stem, figure in figures.items():
        with atomic(folder / f"{stem}.png") as scratch:
            figure.savefig(scratch, format="png", dpi=110)


def is_event(clip: ClipExample) -> NDArray[np.bool_]:
    return np.asarray(clip.targets) != clip.prompts.background


def titled_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def add_legend(figure: Figure, handles: Sequence, names: Sequence[str]) -> None:
    for text in figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False).get_texts():
        text.set_parse_math(False)


def timeline(title: str, model: Model, clip: ClipExample, curves: dict[str, Tensor], unit: str) -> Figure:
    figure = titled_figure(title, 8, 3.6)
    axes, edges = figure.subplots(), np.arange(len(clip.visual) + 1)
    predicted = model.predict([clip])[0] != clip.prompts.background
    across = axes.get_xaxis_transform()
    handles = [
        axes.stairs(curve.cpu().numpy(), edges, baseline=None, linewidth=2) for curve in curves.values()
    ]
    handles += [
        axes.stairs(is_event(clip) * 1.0, edges, fill=True, color="0.9", transform=across, zorder=0),
        axes.stairs(predicted * 0.03, edges, fill=True, color="black", transform=across),
    ]
    axes.set(xlabel="segment", ylabel=unit, xlim=edges[[0, -1]])
    add_legend(figure, handles, [*curves, "true event", "predicted event"])
    return figure
