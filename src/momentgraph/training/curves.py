"""Training curves, through DVCLive."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dvclive import Live


@contextmanager
def curves(folder: Path) -> Iterator[Callable[[dict[str, float]], None]]:
    """Yield a function that logs one epoch. DVCLive neither edits dvc.yaml nor saves an experiment here."""
    with Live(str(folder), save_dvc_exp=False, dvcyaml=None) as live:

        def log(record: dict[str, float]) -> None:
            for name, value in record.items():
                live.log_metric(name, value)
            live.next_step()

        yield log
