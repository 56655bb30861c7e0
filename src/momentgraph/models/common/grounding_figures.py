"""Figures of the grounding models: predicted against true spans, and both graphs' correspondence."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from textwrap import fill

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.language.records import Parse
from momentgraph.metrics.grounding import ranked_ious
from momentgraph.models.common.graphs import GraphModel
from momentgraph.models.common.plots import save_figures, titled_figure
from momentgraph.models.grounding import GroundingModel
from momentgraph.tasks.grounding.examples import QueryExample
from momentgraph.tasks.grounding.task import GroundingTask
from momentgraph.utils.intervals import HIT_IOU

SHOWN_QUERIES, SHOWN_RANKS, SHOWN_SEGMENTS = 16, 3, 8
TRUE, PREDICTED, EDGE = "tab:green", "tab:blue", "0.8"
ACTION_BOX, OBJECT_BOX = "square,pad=0.3", "round,pad=0.3,rounding_size=0.7"


def draw_spans(
    task: GroundingTask, model: GroundingModel, split: str, folder: Path
) -> list[tuple[QueryExample, str, float]]:
    """Write `spans.png` for a spread of the split's queries, and return each with its sentence and IoU."""
    examples, sentences = task.examples(split), {query.id: query.sentence for query in task.queries[split]}
    if not examples:
        return []
    shown = list(examples)[:: -(-len(examples) // SHOWN_QUERIES)]
    queries, titles = [examples[item] for item in shown], [sentences[item] for item in shown]
    answers = model.predict(queries)
    ious = ranked_ious(answers, [query.spans for query in queries])[:, 0]
    save_figures({"spans": _spans(queries, titles, answers, ious)}, folder)
    return list(zip(queries, titles, ious, strict=True))


@torch.no_grad()
def draw_graphs(task: GroundingTask, model: GraphModel, split: str, folder: Path) -> None:
    """Write `spans.png`, and `graphs.png` for a hit with many nodes, which shows most."""
    if shown := draw_spans(task, model, split, folder):
        query, title, _ = max(
            shown, key=lambda own: (own[2] >= HIT_IOU, len(_language_nodes(own[0].parse)[0]), own[2])
        )
        save_figures({"graphs": _graphs(model, query, title)}, folder)


def _spans(
    queries: Sequence[QueryExample], titles: Sequence[str], answers: Sequence[NDArray], ious: NDArray
) -> Figure:
    figure = Figure(figsize=(10, 1.2 + 0.45 * len(queries)), layout="constrained")
    axes, order = figure.subplots(), np.argsort(-ious, kind="stable")
    for row, number in enumerate(order):
        axes.barh(row, queries[number].footage.duration_seconds, 0.8, color="0.93")
        for start, end in queries[number].spans:
            axes.barh(row - 0.2, end - start, 0.35, start, color=TRUE)
        for rank, (start, end, _) in enumerate(answers[number][:SHOWN_RANKS]):
            axes.barh(row + 0.2, end - start, 0.35, start, color=PREDICTED, alpha=0.2 if rank else 1)
    labels = [f"{_short(titles[number], 55)}  (IoU {ious[number]:.2f})" for number in order]
    axes.set_yticks(range(len(order)), labels, parse_math=False, fontsize=8)
    axes.set(xlabel="seconds", ylim=(len(order) - 0.5, -0.5))
    kinds = {"true": (TRUE, 1), "predicted": (PREDICTED, 1), "next best": (PREDICTED, 0.2)}
    keys = [Patch(color=colour, alpha=alpha, label=name) for name, (colour, alpha) in kinds.items()]
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False)
    return figure


def _graphs(model: GraphModel, query: QueryExample, title: str) -> Figure:
    query = (loader := model.loader(())).in_window(query)
    (names, mask), (batch,) = _language_nodes(query.parse), loader.over([query], with_truth=False)
    alignment = model.alignment(batch)[0].cpu().numpy()[..., mask]  # (T, slots, language nodes)
    labels = {
        role: own.classes[own.rows].where(own.mask, -1)[0].numpy() for role, own in batch.host.labels.items()
    }
    vocabularies, (times,) = query.lexicon.vocabularies, batch.grids()
    seen = [
        [
            [vocabularies.get(role, ["(clip)"])[label] if label >= 0 else None for label in row]
            for row in labels[role]
        ]
        for role in LABEL_ROLES
    ]
    figure = titled_figure(_short(title, 120), 12, 9)
    language, video, matrix = figure.subplots(3, height_ratios=[2, 4, 2])
    _language_graph(language, query.parse, names)
    _video_graph(video, list(zip(*seen, strict=True)), alignment, times, query)
    is_filled = np.concatenate([labels[role] for role in LABEL_ROLES], axis=1) >= 0
    strongest = (alignment * is_filled[..., None]).max(axis=1).T
    mesh = matrix.pcolormesh([*times[:, 0], times[-1, 1]], range(len(names) + 1), strongest, cmap="Greys")
    for start, end in query.spans:
        matrix.axvspan(start, end, fill=False, edgecolor=TRUE, linewidth=3)
    matrix.set_yticks(
        np.arange(len(names)) + 0.5, [_short(name, 25) for name in names], parse_math=False, fontsize=8
    )
    matrix.set(xlabel="seconds", title="The strongest correspondence in each segment; the true span in green")
    matrix.invert_yaxis()
    figure.colorbar(mesh, ax=matrix, pad=0.01)
    return figure


def _language_nodes(parse: Parse) -> tuple[list[str], list[bool]]:
    """The nodes' words, predicates first, and which columns of an alignment are theirs."""
    names = [" ".join(frame.predicate) or "(no verb)" for frame in parse.frames]
    slots = max(1, *(len(frame.arguments) for frame in parse.frames))
    mask = [True] * len(names) + [slot < len(f.arguments) for f in parse.frames for slot in range(slots)]
    return names + [" ".join(argument) for frame in parse.frames for argument in frame.arguments], mask


def _language_graph(axes: Axes, parse: Parse, names: Sequence[str]) -> None:
    widths = np.array([max(len(frame.arguments), 1) for frame in parse.frames])
    lefts = widths.cumsum() - widths
    actions = [(left + width / 2, 0.0) for left, width in zip(lefts, widths, strict=True)]
    objects = [
        [(left + k + 0.5, 1.0) for k in range(len(f.arguments))]
        for left, f in zip(lefts, parse.frames, strict=True)
    ]
    _edges(axes, actions)
    for action, own in zip(actions, objects, strict=True):
        _edges(axes, [action, *own])
    for number, place in enumerate(actions + [place for own in objects for place in own]):
        _node(axes, place, fill(_short(names[number], 50), 18), number < len(actions), _tint(number, 1))
    axes.set(xlim=(0, widths.sum()), ylim=(1.5, -0.4), title="Language graph: actions above their objects")
    axes.set_axis_off()


def _video_graph(
    axes: Axes,
    segments: Sequence[Sequence[Sequence[str | None]]],
    alignment: NDArray,
    times: NDArray,
    query: QueryExample,
) -> None:
    """Each column is one segment, with its actions above its objects."""
    shown = np.unique(np.linspace(0, len(times) - 1, SHOWN_SEGMENTS).round().astype(int))
    rows, uniform = alignment.shape[1], 1 / alignment.shape[2]
    for column, segment in enumerate(shown):
        actions, objects = segments[segment]
        nodes = {slot: name for slot, name in enumerate([*actions, *objects]) if name is not None}
        places = {slot: (column + (0.2 if slot >= len(actions) else -0.2), slot) for slot in nodes}
        _edges(axes, list(places.values()))
        for slot, name in nodes.items():
            weights = alignment[segment, slot]
            strength = (weights.max() - uniform) / max(1 - uniform, 1e-9)
            _node(
                axes, places[slot], _short(name, 16), slot < len(actions), _tint(weights.argmax(), strength)
            )
        if any(start <= times[segment].mean() < end for start, end in query.spans):
            axes.axvspan(column - 0.5, column + 0.5, color=TRUE, alpha=0.1, linewidth=0)
    _edges(axes, [(column - 0.2, 0) for column in range(len(shown))])
    axes.set_xticks(range(len(shown)), [f"{times[segment, 0]:.0f} s" for segment in shown])
    axes.set(xlim=(-0.7, len(shown) - 0.3), ylim=(rows - 0.4, -0.6), yticks=[])
    axes.set_title("Video graph: each node in the colour of the language node that it corresponds to most")


def _edges(axes: Axes, places: Sequence[tuple[float, float]]) -> None:
    for pair in combinations(places, 2):
        axes.plot(*zip(*pair, strict=True), color=EDGE, linewidth=0.8, zorder=1)


def _node(axes: Axes, place: tuple[float, float], text: str, is_action: bool, colour: NDArray) -> None:
    box = {"boxstyle": ACTION_BOX if is_action else OBJECT_BOX, "facecolor": colour, "edgecolor": "0.4"}
    axes.text(*place, text, ha="center", va="center", fontsize=8, bbox=box, parse_math=False)


def _tint(number: int, strength: float) -> NDArray:
    return 1 - 0.7 * np.clip(strength, 0, 1) * (1 - np.array(to_rgb(f"C{number}")))


def _short(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
