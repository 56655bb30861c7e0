"""Progress bars and messages, on standard error so that results can be piped."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

Item = TypeVar("Item")

# Markup is off because messages quote file names and sentences.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items under a progress bar."""
    with counter(description, length_hint(items) if total is None else total) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def counter(description: str, total: int, *, is_transient: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. A total of 0 is unknown, and one of 1 needs no bar."""
    _, *bar = Progress.get_default_columns()
    columns = TextColumn("{task.description}", markup=False), *bar, MofNCompleteColumn()
    is_hidden = total == 1 or not console.is_terminal
    with Progress(*columns, console=console, disable=is_hidden, transient=is_transient) as progress:
        yield partial(progress.advance, progress.add_task(description, total=total or None))
