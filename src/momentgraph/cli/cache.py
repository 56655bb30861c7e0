"""`momentgraph cache`."""

from typing import Annotated

import typer

from momentgraph.utils.errors import InputError

app = typer.Typer(help="Show what the cache folder holds, or prune it.")


@app.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    from momentgraph.features import cache
    from momentgraph.utils.files import cache_folder

    if not context.invoked_subcommand:
        typer.echo(cache_folder())
        typer.echo(cache.listing("Can be made again", cache.removable_parts()))
        typer.echo(cache.listing("Downloads, which prune keeps", cache.downloads(), is_dated=False))


@app.command()
def prune(
    older_than: Annotated[
        float, typer.Option(min=0, metavar="DAYS", help="Remove what has not been used for this long.")
    ] = 30,
    extractor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one's features.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List it, and remove nothing.")] = False,
) -> None:
    """Remove old features and training states. That costs only the time to make them again."""
    from momentgraph.features import cache
    from momentgraph.utils.files import remove

    named = (part for part in cache.removable_parts() if extractor in (None, part.holds.split()[0]))
    parts = [part for part in named if part.idle_days >= older_than]
    parts += [leftovers] if (leftovers := cache.leftovers()).files else []
    for path in (path for part in parts for path in part.paths if not dry_run):
        remove(path)
        if path.exists():
            raise InputError(f"{path} could not be removed; it is read-only or in use")
    typer.echo(cache.listing("Would be removed" if dry_run else "Removed", parts))
