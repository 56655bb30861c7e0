"""`momentgraph extract`, `check-extractor` and `compare-features`."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from momentgraph.cli.options import AsJson
from momentgraph.utils.errors import InputError

EXTRACTOR_HELP = "A built-in such as xclip, an entry of params.yaml, or my_package.module:Class."
Weights = Annotated[str | None, typer.Option(metavar="PATH", help="A checkpoint, or a name on the hub.")]
Trust = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Import this plug-in of params.yaml.")]


def extract(
    sources: Annotated[list[Path], typer.Argument(metavar="VIDEO_OR_FOLDER...", show_default=False)],
    extractor: Annotated[str, typer.Option(metavar="NAME", help=EXTRACTOR_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The feature store to write or add to.")],
    weights: Weights = None,
    trust: Trust = None,
) -> None:
    """Encode videos into a feature store, for momentgraph.open_features."""
    from momentgraph import api

    outcomes = api.extract(sources, extractor, out, weights, trust=trust or ())
    if not any(outcome.encoded + outcome.reused for outcome in outcomes.values()):
        raise InputError("no video could be encoded")


def check_extractor(
    name: Annotated[str, typer.Argument(metavar="NAME", help=EXTRACTOR_HELP)],
    weights: Weights = None,
    trust: Trust = None,
) -> None:
    """Check an extractor's shapes, times, repeatability and independence from the batch."""
    from momentgraph.features import conformance
    from momentgraph.pipeline.loading import named_extractor

    faults = 0
    for finding in conformance.check_extractor(named_extractor(name, weights, trust or ())):
        verdict = f"FAILED: {finding.fault}" if finding.fault else "ok"
        typer.echo(f"{finding.role}, {finding.check}: {verdict}")
        faults += finding.fault is not None
    if faults:
        raise InputError(f"{name} failed {faults} of its checks")


def compare_features(
    ours: Annotated[Path, typer.Argument(metavar="STORE", help="As `extract` writes it.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="A published archive, or another store.")],
    video: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Repeat for each.", show_default="all in both")
    ] = None,
    role: Annotated[str, typer.Option(metavar="NAME", help="The stream to compare.")] = "visual",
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


COMMANDS = extract, check_extractor, compare_features
