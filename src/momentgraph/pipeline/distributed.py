"""Training on MOMENTGRAPH_CLUSTER's workers, although DVC runs one stage at a time.

A stage gives its own run to one worker, and runs that DVC has yet to ask for to the others. Their results
wait in the cache for their own stages. A worker does all of a run's arithmetic, so the threads and the
device of the stage's process decide nothing.
"""

import io
import os
import traceback
from contextlib import redirect_stderr, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from momentgraph.models.base import Model, build_model
from momentgraph.models.settings import TrainingSettings
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.layout import Run
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.training import checkpoint_path, fit_run, run_key
from momentgraph.training.checkpoint import load_state, save_state
from momentgraph.training.loop import Log
from momentgraph.utils.distributed import SETTING, Pool, open_pool
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest
from momentgraph.utils.progress import console

Finished = dict[str, Any]  # the final "weights", and each epoch's "records"


def is_for_workers(plan: Plan, run: Run) -> bool:
    """Whether a run is for the workers. One without gradients is over before they would have started."""
    return bool(os.environ.get(SETTING, "").strip()) and isinstance(plan.model(run.model), TrainingSettings)


def finished_path(plan: Plan, run: Run) -> Path:
    """Where a result waits for its stage. Other workers may round differently, so the cluster counts."""
    return cache_folder() / "training" / f"{digest([run_key(plan, run), os.environ.get(SETTING)])}.pt"


def mark_done(plan: Plan, run: Run) -> None:
    """Note that a stage has written this run's outputs, which DVC keeps or can restore from then on."""
    save_state(_marker(plan, run), {})
    finished_path(plan, run).unlink(missing_ok=True)


def _marker(plan: Plan, run: Run) -> Path:
    return cache_folder() / "training" / f"{digest([run_key(plan, run), str(Path.cwd())])}.done"


def _is_trained(plan: Plan, run: Run) -> bool:
    return finished_path(plan, run).exists() or _marker(plan, run).exists()


def fit_on_pool(inputs: Inputs, run: Run, log: Log) -> Model:
    plan = inputs.plan
    finished = load_state(finished_path(plan, run)) or _train_with_siblings(plan, run)
    for record in finished["records"]:
        log(record)
    model = build_model(plan.model(run.model), inputs.task.widths)
    model.load_state_dict(finished["weights"])
    return model


def _train_with_siblings(plan: Plan, run: Run) -> Finished:
    # Other seeds of the same model come first, as they take equally long.
    others = sorted((own for own in plan.runs if own != run), key=lambda own: own.model != run.model)
    waiting = (own for own in others if is_for_workers(plan, own) and not _is_trained(plan, own))
    with open_pool() as pool:
        assert pool
        siblings = list(islice(waiting, pool.size - 1))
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
            save_state(paths[run], outcome)


def _attempt(plan: Plan, orders: dict[Run, tuple[str, dict[str, str]]], run: Run) -> Finished | Exception:
    """On a worker. An error returns as text, since its traceback would hold on to the device's memory."""
    name, code = orders[run]
    try:
        if _code(plan, run) != code:
            raise InputError("a worker runs other code than this stage; install the same, and restart it")
        path = cache_folder() / "training" / name
        return load_state(path) or _finish(plan, run, path)
    except InputError as error:
        return InputError(str(error))
    except Exception:
        return RuntimeError(f"on a worker:\n{traceback.format_exc()}")


def _finish(plan: Plan, run: Run, path: Path) -> Finished:
    records: list[dict[str, float]] = []
    with redirect_stderr(io.StringIO()):  # several progress bars would garble one terminal
        model = fit_run(Inputs(plan), run, records.append)
    finished = {
        "weights": {key: value.cpu() for key, value in model.state_dict().items()},
        "records": records,
    }
    save_state(path, finished)
    checkpoint_path(plan, run).unlink(missing_ok=True)
    return finished


def _code(plan: Plan, run: Run) -> dict[str, str]:
    return code_hashes(fit_run.__module__, plan.model(run.model).implementation)
