"""Progress bars and messages, on standard error so that results can be piped."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

Item = TypeVar("Item")

# Markup is off because messages quote file names and sentences.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    _, *bar = Progress.get_default_columns()
    label = TextColumn("{task.description}", markup=False)
    with Progress(
        label, *bar, MofNCompleteColumn(), console=console, disable=not console.is_terminal
    ) as progress:
        yield from progress.track(items, total=total, description=description)
