"""`momentgraph compare-features`."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal

import typer

from momentgraph.cli.options import AsJson


def compare_features(
    ours: Annotated[Path, typer.Argument(metavar="STORE", help="As `extract` writes it.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="A published archive, or another store.")],
    video: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Repeat for each.", show_default="all in both")
    ] = None,
    role: Literal["visual", "audio"] = "visual",
    key: Annotated[str | None, typer.Option(metavar="NAME", help="Where a video has several arrays.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the row counts of two sets of features, and each row's cosine."""
    from momentgraph.features import comparing

    comparisons = comparing.compare_features(ours, other, role, video or (), key)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, comparisons))))
        return
    for found in comparisons:
        typer.echo(
            f"{found.video}: {found.rows} rows against {found.other_rows}; "
            f"cosine mean {fmean(found.cosines):.4f}, least {min(found.cosines):.4f}\n"
            f"{'start':>10}{'end':>10}{'other row':>11}{'cosine':>9}"
        )
        for (start, end), match, cosine in zip(found.times, found.matches, found.cosines, strict=True):
            typer.echo(f"{start:10.2f}{end:10.2f}{match:11}{cosine:9.4f}")
