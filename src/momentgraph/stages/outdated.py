"""Which train stages `dvc repro` would run."""

import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any

from momentgraph.layout import Run


def outdated(runs: Iterable[Run]) -> Iterator[Run]:
    """Outside a DVC stage there are none. It writes no output and no dvc.lock, so it takes no lock."""
    if "DVC_STAGE" not in os.environ:
        return
    from dvc.repo import Repo

    logging.getLogger("dvc.stage.cache").setLevel(logging.WARNING)  # it would announce a checkout
    with Repo() as repo:
        stages = {out.def_path: stage for stage in repo.index.stages for out in stage.outs}
        for run in runs:
            if (stage := stages.get(run.model_folder.as_posix())) and _would_run(stage):
                yield run


def _would_run(stage: Any) -> bool:
    """`dvc status` also lists the stages that DVC will only restore, as after a setting is changed back."""
    from dvc.stage.cache import RunCacheNotFoundError

    if stage.frozen or stage.already_cached():
        return False
    stage.save_deps()  # in memory; with the outputs' hashes cleared, DVC then asks its run cache
    for out in stage.outs:
        out.clear()
    try:
        stage.repo.stage_cache.restore(stage, dry=True)
    except RunCacheNotFoundError:
        return True
    return False
