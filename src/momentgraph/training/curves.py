"""Training curves, through DVCLive."""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dvclive import Live


@contextmanager
def curves(folder: Path) -> Iterator[Callable[[dict[str, float]], None]]:
    """Yield a function that logs one epoch. DVCLive neither edits dvc.yaml nor saves an experiment here."""
    absolute = str(folder.absolute())
    # DVCLive opens the repository around the current folder, and fails in one that has no commit yet.
    with TemporaryDirectory() as elsewhere, chdir(elsewhere):
        live = Live(absolute, save_dvc_exp=False, dvcyaml=None)
    with live:

        def log(record: dict[str, float]) -> None:
            for name, value in record.items():
                live.log_metric(name, value)
            live.next_step()

        yield log
