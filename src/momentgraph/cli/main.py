"""Entry point."""

import errno
import gc
from importlib import import_module
from typing import Annotated, Literal

import typer

from momentgraph.cli import cache, doctor, features, inference, models, scores, serve, splits, workspace
from momentgraph.utils.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)

app = typer.Typer(help="Find moments in video.", no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    workspace.init,
    workspace.check,
    inference.locate,
    inference.events,
    scores.predict,
    serve.serve,
    scores.score,
    *features.COMMANDS,
    models.models,
    models.check_model,
    doctor.doctor,
):
    app.command()(command)
app.add_typer(splits.app, name="splits")
app.add_typer(cache.app, name="cache")


@app.command()
def setup(
    name: Annotated[Literal["allennlp", "detectron2", "imagebind"], typer.Argument()],
    cuda: Annotated[bool, typer.Option("--cuda", help="Take detectron2's CUDA build.")] = False,
) -> None:
    """Install a back end that does not fit the default environment."""
    from momentgraph.utils import environments

    environments.set_up(name, cuda=cuda)


@app.command(hidden=True)
def stage(name: str, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one stage of dvc.yaml. The first argument is its data set, if it has one."""
    from momentgraph.pipeline.loading import load_plans

    plans, run = load_plans(check=name == "stamp"), import_module(f"momentgraph.stages.{name}").run
    if arguments:
        run(plans[arguments[0]], *arguments[1:])
    else:
        run(list(plans.values()))


def main() -> None:
    # Importing PyTorch and transformers makes millions of lasting objects. Searching those for cycles,
    # again and again and once more at exit, takes a quarter of a short command's time.
    gc.set_threshold(200_000)
    try:
        app()
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        raise SystemExit(1) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = "; make room (`momentgraph cache prune`) and run this again" * (error.errno in NO_ROOM)
        typer.echo(f"error: {place}{error.strerror or error}{advice}", err=True)
        raise SystemExit(1) from None
    finally:
        gc.freeze()
