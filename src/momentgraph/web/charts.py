"""Lay out the training curves that DVCLive logged, for the report page to draw."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from momentgraph.pipeline.layout import Run

WIDTH, HEIGHT = 240, 120
VALIDATION, LOSS = "validation", "loss_"  # as the training loop names them
CONSTANT_WITHIN = 1e-4  # relative; less is rounding, and no label could show it

Curves = Mapping[Run, list[float]]  # a value for each epoch


@dataclass(frozen=True)
class Chart:
    title: str
    epochs: int
    ticks: dict[str, float]  # each label's y
    lines: dict[Run, str]  # as SVG's points
    kept: dict[Run, tuple[int, float, float]]  # the epoch whose weights were kept, with its x and y


@dataclass(frozen=True)
class TrainingCharts:
    models: list[str]  # those that have curves
    main: list[Chart]  # the validation score and the losses
    others: list[Chart]
    constants: dict[str, str]  # other values that never changed, by title


def training_charts(runs: Iterable[Run], measure: str) -> TrainingCharts:
    """Chart each logged value. `measure` names the validation score."""
    logged = _read(runs)
    validation = logged.pop(VALIDATION, {})
    kept = {run: values.index(max(values)) for run, values in validation.items()}
    main = [_chart(f"validation {measure}", validation, kept)] if validation else []
    others, constants = [], {}
    for name, curves in sorted(logged.items()):
        title = name.replace(LOSS, "loss: ", 1).replace("/", ": ").replace("_", " ")
        if name.startswith(LOSS):
            main.append(_chart(title, curves, kept))
        elif all(math.isclose(v, own[0], rel_tol=CONSTANT_WITHIN) for own in curves.values() for v in own):
            levels = dict.fromkeys(f"{own[0]:.4g} in {run.model}" for run, own in curves.items())
            constants[title] = ", ".join(levels)
        else:
            others.append(_chart(title, curves, kept))
    return TrainingCharts(list(dict.fromkeys(run.model for run in validation)), main, others, constants)


def _read(runs: Iterable[Run]) -> dict[str, Curves]:
    """Read every value that was logged for several epochs, by its name."""
    logged: dict[str, dict[Run, list[float]]] = defaultdict(dict)
    for run in runs:
        folder = run.curves / "plots" / "metrics"
        for file in folder.rglob("*.tsv"):
            _, *rows = csv.reader(file.read_text(encoding="utf-8").splitlines(), delimiter="\t")
            values = [float(row[-1]) for row in rows]
            if len(values) > 1 and any(map(math.isfinite, values)):
                logged[file.relative_to(folder).with_suffix("").as_posix()][run] = values
    return dict(logged)


def _chart(title: str, curves: Curves, kept: Mapping[Run, int]) -> Chart:
    finite = [value for values in curves.values() for value in values if math.isfinite(value)]
    low, high, epochs = min(finite), max(finite), max(map(len, curves.values()))
    if math.isclose(low, high, rel_tol=CONSTANT_WITHIN):
        low, high = low - (margin := abs(low) / 10 or 1), high + margin
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)

    def y(value: float) -> float:
        return round(HEIGHT * float((ticks[-1] - value) / (ticks[-1] - ticks[0])), 1)

    points = {
        run: {n: (round(WIDTH * n / (epochs - 1), 1), y(v)) for n, v in enumerate(values) if math.isfinite(v)}
        for run, values in curves.items()
    }
    return Chart(
        title,
        epochs,
        {f"{tick:g}": y(tick) for tick in ticks},
        {run: " ".join("{},{}".format(*point) for point in own.values()) for run, own in points.items()},
        {run: (n + 1, *points[run][n]) for run, n in kept.items() if n in points.get(run, ())},
    )
