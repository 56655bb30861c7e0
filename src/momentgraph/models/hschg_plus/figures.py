"""The figure of hschg-plus: its evidence over time."""

from collections.abc import Sequence
from pathlib import Path

import torch
from matplotlib.figure import Figure

from momentgraph.models.common.event_figures import as_batch, shown_clips, timeline
from momentgraph.models.common.plots import save_figures
from momentgraph.models.hschg_plus.model import HschgPlus
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.events.task import EventTask


@torch.no_grad()
def draw(task: EventTask, model: HschgPlus, split: str, folder: Path) -> None:
    if clips := shown_clips(task, split):
        name, clip = next(iter(clips.items()))
        save_figures({"evidence": _evidence(model.eval(), clip, task.classes, name)}, folder)


def _evidence(model: HschgPlus, clip: ClipExample, classes: Sequence[str], name: str) -> Figure:
    evidence = model.evidence(as_batch(model, [clip]))[0]
    likeliest = evidence.amax(dim=0).argsort(descending=True)[:3].tolist()
    curves = {classes[label]: evidence[:, label] for label in likeliest}
    return timeline(f"The likeliest classes in {name}", model, clip, curves, "log odds against background")
