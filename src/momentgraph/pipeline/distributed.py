"""Training on MOMENTGRAPH_CLUSTER's workers, although DVC runs one stage at a time.

A stage gives its own run to one worker, and runs that DVC has yet to ask for to the others. Their results
wait in the cache for their own stages. A worker does all of a run's arithmetic, so the threads and the
device of the stage's process decide nothing.
"""

import io
import logging
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import redirect_stderr, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from momentgraph.models.base import Model, build_model
from momentgraph.models.settings import TrainingSettings
from momentgraph.pipeline.inputs import open_inputs
from momentgraph.pipeline.layout import Run
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import checkpoint_path, fit_run, run_key
from momentgraph.tasks.base import Task
from momentgraph.training.checkpoint import keep, load_whole
from momentgraph.training.loop import Log
from momentgraph.utils.distributed import SETTING, Pool, open_pool
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest
from momentgraph.utils.progress import console

Finished = dict[str, Any]  # the final "weights", and each epoch's "records"


def take(plan: Plan, run: Run) -> bool:
    """Whether a run is for the workers. One without gradients is over before they would have started."""
    return bool(os.environ.get(SETTING, "").strip()) and isinstance(plan.model(run.model), TrainingSettings)


def finished_path(plan: Plan, run: Run) -> Path:
    """Named by the cluster too, since other workers may round differently."""
    return cache_folder() / "training" / f"{digest([run_key(plan, run), os.environ[SETTING]])}.pt"


def fit_on_pool(plan: Plan, run: Run, task: Task, log: Log) -> Model:
    finished = load_whole(finished_path(plan, run)) or _train_with_siblings(plan, run)
    for record in finished["records"]:
        log(record)
    model = build_model(plan.model(run.model), task.widths)
    model.load_state_dict(finished["weights"])
    return model


def _train_with_siblings(plan: Plan, run: Run) -> Finished:
    # Other seeds of the same model come first, as they take equally long.
    others = sorted((own for own in plan.runs if own != run), key=lambda own: own.model != run.model)
    waiting = (own for own in others if take(plan, own) and not finished_path(plan, own).exists())
    with open_pool() as pool:
        assert pool
        siblings = list(islice(outdated(waiting), pool.size - 1))
        outcomes: dict[Run, Finished | Exception] = {}
        if siblings:
            with suppress(InputError):  # the run that killed its workers may be a sibling
                _collect(pool, plan, [run, *siblings], outcomes)
        if run not in outcomes:
            _collect(pool, plan, [run], outcomes)
    if isinstance(outcome := outcomes[run], Exception):
        raise outcome
    return outcome


def _collect(pool: Pool, plan: Plan, runs: list[Run], outcomes: dict[Run, Finished | Exception]) -> None:
    """A failure is not kept: that run's own stage tries again, and reports it."""
    console.print(f"Training on the cluster: {', '.join(f'{run.model} seed {run.seed}' for run in runs)}.")
    paths = {run: finished_path(plan, run) for run in runs}
    work = partial(_attempt, plan, {run: (path.name, _code(plan, run)) for run, path in paths.items()})
    for run, outcome in pool.map(work, runs):
        outcomes[run] = outcome
        if not isinstance(outcome, Exception) and not paths[run].exists():  # its worker has another cache
            keep(paths[run], outcome)


def _attempt(plan: Plan, orders: dict[Run, tuple[str, dict[str, str]]], run: Run) -> Finished | Exception:
    """On a worker. An error returns as text, since its traceback would hold on to the device's memory."""
    name, code = orders[run]
    try:
        if _code(plan, run) != code:
            raise InputError("a worker runs other code than this stage; install the same, and restart it")
        path = cache_folder() / "training" / name
        return load_whole(path) or _finish(plan, run, path)
    except InputError as error:
        return InputError(str(error))
    except Exception:
        return RuntimeError(f"on a worker:\n{traceback.format_exc()}")


def _finish(plan: Plan, run: Run, path: Path) -> Finished:
    records: list[dict[str, float]] = []
    with redirect_stderr(io.StringIO()):  # several progress bars would garble one terminal
        model = fit_run(plan, run, open_inputs(plan, run.model).task, records.append)
    finished = {
        "weights": {key: value.cpu() for key, value in model.state_dict().items()},
        "records": records,
    }
    keep(path, finished)
    checkpoint_path(plan, run).unlink(missing_ok=True)
    return finished


def _code(plan: Plan, run: Run) -> dict[str, str]:
    inputs = f"momentgraph.pipeline.{plan.task}_inputs"
    return code_hashes("momentgraph.pipeline.training", inputs, plan.model(run.model).implementation)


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
