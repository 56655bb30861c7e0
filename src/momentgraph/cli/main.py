"""Entry point."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from momentgraph.cli import splits
from momentgraph.errors import InputError

app = typer.Typer(help="Find moments in video.", no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(splits.app, name="splits")


@app.command()
def extract(
    sources: Annotated[list[Path], typer.Argument(metavar="VIDEO_OR_FOLDER...", show_default=False)],
    extractor: Annotated[str, typer.Option(metavar="NAME", help="imagebind, xclip or detr.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The feature store to write.")],
    weights: Annotated[
        str | None, typer.Option(metavar="PATH", help="A checkpoint, or a name on the hub.")
    ] = None,
) -> None:
    """Encode videos into a feature store, for momentgraph.open_features."""
    from momentgraph import api

    outcomes = api.extract(sources, extractor, out, weights)
    if not any(outcome.encoded + outcome.reused for outcome in outcomes.values()):
        raise InputError("no video could be encoded")


@app.command(hidden=True)
def stage(name: str, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one stage of dvc.yaml in the current workspace."""
    from momentgraph.params import load_params

    import_module(f"momentgraph.stages.{name}").run(load_params(), *arguments or ())


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        raise SystemExit(1) from None
