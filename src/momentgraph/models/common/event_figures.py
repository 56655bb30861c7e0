"""What the event models' figures share."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor

from momentgraph.models.common.plots import add_legend, titled_figure
from momentgraph.models.events import EventModel
from momentgraph.tasks.events.batches import ClipBatch
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.events.task import EventTask

SHOWN_SEGMENTS = 60


def shown_clips(task: EventTask, split: str) -> dict[str, ClipExample]:
    """The start of each clip, by name. The first is the most evenly divided between event and background."""
    clips = {name: clip[:SHOWN_SEGMENTS] for name, clip in task.examples(split).items()}
    return dict(sorted(clips.items(), key=lambda item: abs(is_event(item[1]).mean() - 0.5)))


def as_batch(model: EventModel, clips: Sequence[ClipExample]) -> ClipBatch:
    return model.loader(clips).collate(clips)


def is_event(clip: ClipExample) -> NDArray[np.bool_]:
    return np.asarray(clip.targets).sum(axis=1) > 0


def timeline(
    title: str, model: EventModel, clip: ClipExample, curves: dict[str, Tensor], unit: str
) -> Figure:
    figure = titled_figure(title, 8, 3.6)
    axes, edges = figure.subplots(), np.arange(len(clip) + 1)
    predicted = (model.predict([clip])[0] > 0).any(axis=1)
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
