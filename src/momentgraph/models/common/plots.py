"""Making and saving Matplotlib figures, whose titles and legends may hold users' text."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from momentgraph.utils.files import atomic


def titled_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def add_legend(figure: Figure, handles: Sequence, names: Sequence[str]) -> None:
    for text in figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False).get_texts():
        text.set_parse_math(False)


def save_figures(figures: dict[str, Figure], folder: Path) -> None:
    for stem, figure in figures.items():
        with atomic(folder / f"{stem}.png") as scratch:
            figure.savefig(scratch, format="png", dpi=110)
