"""Entry point."""

import typer

from momentgraph.errors import InputError

app = typer.Typer(help="Find moments in video.", no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        raise SystemExit(1) from None
