"""`momentgraph cache`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from momentgraph.features.cache import Part

app = typer.Typer(help="Show what the cache folder holds, or prune it.")


@app.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    if context.invoked_subcommand:
        return
    from momentgraph.features import cache as pruning
    from momentgraph.utils.files import cache_folder

    typer.echo(cache_folder())
    _print("Can be made again", pruning.removable_parts())
    _print("Downloads, which prune keeps", pruning.downloads(), is_dated=False)


@app.command()
def prune(
    older_than: Annotated[
        float, typer.Option(min=0, metavar="DAYS", help="Remove what has not been used for this long.")
    ] = 30,
    extractor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one's features.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List it, and remove nothing.")] = False,
) -> None:
    """Remove old features and training states. That costs only the time to make them again."""
    from momentgraph.features import cache as pruning
    from momentgraph.utils.files import remove

    named = (part for part in pruning.removable_parts() if extractor in (None, part.holds.split()[0]))
    parts = [part for part in named if part.idle_days >= older_than]
    parts += [leftovers] if (leftovers := pruning.leftovers()).files else []
    if not dry_run:
        for path in (path for part in parts for path in part.paths):
            remove(path)
    _print("Would be removed" if dry_run else "Removed", parts)


def _print(heading: str, parts: list["Part"], *, is_dated: bool = True) -> None:
    from rich.filesize import decimal

    typer.echo(f"{heading}: {decimal(sum(part.bytes for part in parts))}")
    for part in parts:
        amounts = f"{part.files:>9,} files {decimal(part.bytes):>10}"
        typer.echo(f"  {part.holds:<28}{amounts}" + f"   idle for {part.idle_days:.0f} days" * is_dated)
