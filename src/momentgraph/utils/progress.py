"""Progress bars and messages, on standard error so that results can be piped."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

Item = TypeVar("Item")

# Markup is off because messages quote file names and sentences.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with _bar(is_wanted=total != 1) as progress:
        yield from progress.track(items, total=total, description=description)


@contextmanager
def counter(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar."""
    with _bar(is_wanted=True) as progress:
        task = progress.add_task(description, total=total)
        yield lambda count: progress.advance(task, count)


def _bar(*, is_wanted: bool) -> Progress:
    _, *bar = Progress.get_default_columns()
    label = TextColumn("{task.description}", markup=False)
    is_shown = is_wanted and console.is_terminal
    return Progress(label, *bar, MofNCompleteColumn(), console=console, disable=not is_shown)
