"""Training curves, from DVCLive's logs to the points of small line charts."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from momentgraph.pipeline.layout import Run

WIDTH, HEIGHT = 240, 110


@dataclass(frozen=True)
class Chart:
    name: str
    low: float
    high: float
    epochs: int
    lines: dict[Run, str]  # SVG points


def read_charts(runs: Iterable[Run]) -> list[Chart]:
    """One for each logged quantity, the validation score first. A model without epochs has no line."""
    curves: dict[str, dict[Run, list[float]]] = defaultdict(dict)
    for run in runs:
        for file in sorted(run.curves.rglob("*.tsv")):
            if len(values := _read_values(file)) > 1 and all(map(math.isfinite, values)):
                curves[file.stem][run] = values
    return [_chart(name, curves[name]) for name in sorted(curves, key=lambda n: (n != "validation", n))]


def _read_values(file: Path) -> list[float]:
    _, *rows = csv.reader(file.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    return [float(row[-1]) for row in rows]


def _chart(name: str, curves: dict[Run, list[float]]) -> Chart:
    low, high = min(map(min, curves.values())), max(map(max, curves.values()))
    epochs = max(map(len, curves.values()))

    def point(epoch: int, value: float) -> str:
        share = (value - low) / (high - low) if high > low else 0.5
        return f"{WIDTH * epoch / (epochs - 1):.1f},{HEIGHT * (1 - share):.1f}"

    lines = {run: " ".join(point(*pair) for pair in enumerate(values)) for run, values in curves.items()}
    return Chart(name.replace("_", " "), low, high, epochs, lines)
