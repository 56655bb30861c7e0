"""HSCHG's figures, after the paper's Figures 5 to 8."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from torch import Tensor
from torch.nn.functional import normalize

from momentgraph.models.common.event_figures import as_batch, shown_clips, timeline
from momentgraph.models.common.plots import add_legend, save_figures, titled_figure
from momentgraph.models.hschg.graph import cosines_between
from momentgraph.models.hschg.lorentz import exponential_map
from momentgraph.models.hschg.model import Hschg
from momentgraph.tasks.events.examples import ClipExample
from momentgraph.tasks.events.task import EventTask

SHOWN_CLASSES, CLIPS_PER_CLASS = 8, 6
MARKERS = {"audio": "^", "visual": "*"}
Points = dict[tuple[int, str, str], Tensor]  # by class's number, marker and level
ClipsByClass = dict[str, list[ClipExample]]  # by the name of the one class that they hold


@torch.no_grad()
def draw(task: EventTask, model: Hschg, split: str, folder: Path) -> None:
    if not (clips := shown_clips(task, split)):
        return
    name, clip = next(iter(clips.items()))
    figures = {"similarity": _similarity(model.eval(), clip, name)}
    if model.layers and model.settings.dtgm:
        figures["gates"] = _gates(model, clip, name)
    if groups := _commonest_classes(list(clips.values()), task.classes):
        figures |= {"features": _features(model, groups), "hierarchy": _hierarchy(model, groups)}
    save_figures(figures, folder)


def _commonest_classes(clips: Sequence[ClipExample], classes: Sequence[str]) -> ClipsByClass:
    groups: ClipsByClass = {}
    for clip in clips:
        if len(labels := np.flatnonzero(np.asarray(clip.targets).any(axis=0))) == 1:
            groups.setdefault(classes[labels[0]], []).append(clip)
    commonest = sorted(groups, key=lambda name: -len(groups[name]))[:SHOWN_CLASSES]
    return {name: groups[name][:CLIPS_PER_CLASS] for name in commonest}


def _gates(model: Hschg, clip: ClipExample, name: str) -> Figure:
    layer = model.graph_layers[-1]
    batch = as_batch(model, [clip])
    (audio, visual), mask = (
        model.graph(model.temporal(batch), batch.mask, depth=len(model.layers) - 1),
        batch.mask,
    )
    heard, seen = layer.reason_in_time(audio, visual, mask)
    curves = {}
    for role, own, other in (("audio", heard, seen), ("visual", seen, heard)):
        gate, message = getattr(layer, role).gated_message(own, other, mask)
        curves[f"{role} gate"] = gate[0].mean(dim=-1)
        curves[f"share let into {role}"] = (gate * message)[0].norm(dim=-1) / other[0].norm(dim=-1)
    return timeline(f"The last layer's gates in {name}", model, clip, curves, "mean over the width")


def _similarity(model: Hschg, clip: ClipExample, name: str) -> Figure:
    figure = titled_figure(f"Cosine of sound and picture in {name}", 9, 4.2)
    batch = as_batch(model, [clip])
    stages = {"encoder": (batch.streams["audio"], batch.streams["visual"]), "graph": model.encode(batch)}
    for axes, (stage, (audio, visual)) in zip(figure.subplots(1, 2), stages.items(), strict=True):
        figure.colorbar(axes.imshow(cosines_between(audio, visual)[0].cpu().numpy()), ax=axes, shrink=0.8)
        axes.set(title=f"After the {stage}", xlabel="visual segment", ylabel="audio segment")
    return figure


def _plane(vectors: Tensor) -> Tensor:
    """(N, D) vectors' directions, on their first two principal components."""
    directions = normalize(vectors.cpu().double(), dim=-1)
    centred = directions - directions.mean(dim=0)
    return centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:2].T


def _scatter(axes: Axes, points: Points, places: Tensor, sizes: dict[str, float]) -> None:
    parts = places.split([len(vectors) for vectors in points.values()])
    for (number, marker, level), part in zip(points, parts, strict=True):
        across, up = part.numpy().T
        axes.scatter(across, up, s=sizes[level], color=f"C{number}", marker=marker, alpha=0.7, linewidths=0)
    axes.set(xticks=[], yticks=[])


def _class_legend(figure: Figure, groups: ClipsByClass) -> None:
    add_legend(figure, [Circle((0, 0), color=f"C{number}") for number in range(len(groups))], list(groups))


def _event_nodes(model: Hschg, groups: ClipsByClass) -> tuple[Points, Points, Points]:
    """The event segments before the graph and after it, and the video nodes."""
    before, after, videos = {}, {}, {}
    for number, clips in enumerate(groups.values()):
        batch = as_batch(model, clips)
        in_event = batch.labels.any(dim=-1)
        for (role, marker), nodes in zip(MARKERS.items(), model.nodes(batch), strict=True):
            before[number, marker, "segment"] = batch.streams[role][in_event]
            after[number, marker, "segment"] = nodes.segments[in_event]
            videos[number, marker, "video"] = nodes.video
    return before, after, videos


def _features(model: Hschg, groups: ClipsByClass) -> Figure:
    figure = titled_figure(
        "Event segments on two principal components; triangles are sound, stars picture", 10, 5.4
    )
    stages = zip(figure.subplots(1, 2), ("encoder", "graph"), _event_nodes(model, groups), strict=False)
    for axes, stage, points in stages:
        _scatter(axes, points, _plane(torch.cat(list(points.values()))), {"segment": 30})
        axes.set_title(f"After the {stage}")
    _class_legend(figure, groups)
    return figure


def _hierarchy(model: Hschg, groups: ClipsByClass) -> Figure:
    """Each level's distance from the origin is fixed by the loss, so only the directions are learnt."""
    _, segments, videos = _event_nodes(model, groups)
    points = segments | videos
    for number, (clip, *_) in enumerate(groups.values()):
        label = np.flatnonzero(np.asarray(clip.targets).any(axis=0))
        points[number, "o", "text"] = as_batch(model, [clip]).prompts["visual"][label]
    directions = normalize(_plane(torch.cat(model.entailment.directions(*points.values()))), dim=-1)
    radii = torch.cat(
        [
            torch.full((len(vectors), 1), getattr(model.settings, f"{level}_radius"))
            for (*_, level), vectors in points.items()
        ]
    )
    lifted = model.settings.curvature**0.5 * exponential_map(radii * directions, model.settings.curvature)
    figure = titled_figure("Poincaré disk, from the centre out: prompts, videos, segments", 7, 7.4)
    axes = figure.subplots()
    _scatter(
        axes,
        points,
        lifted[:, 1:] / (1 + lifted[:, :1]),
        {"text": 140, "video": 90, "segment": 25},
    )
    axes.add_patch(Circle((0, 0), 1, fill=False, color="0.6"))
    axes.set(aspect=1, frame_on=False)
    _class_legend(figure, groups)
    return figure
