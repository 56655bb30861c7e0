import os
import pickle
from contextlib import nullcontext

import pytest

from momentgraph.pipeline import distributed as side_by_side
from momentgraph.pipeline import training as fitting
from momentgraph.training import loop
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from momentgraph.utils.fingerprints import code_hashes
from tests.training.simulated_workspace import simulated_plan, train_stage

SEEDS = (0, 1, 2)


class TwoWorkers:
    """In this process, but with another cache and, as far as any key can tell, other threads."""

    size = 2

    def __init__(self, cache):
        self.cache, self.rounds, self.deadly_seed = cache, [], None

    def map(self, work, runs):
        self.rounds.append([run.seed for run in runs])
        for run in reversed(runs):
            if run.seed == self.deadly_seed:
                raise InputError(f"every worker died that took up {run}")
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("MOMENTGRAPH_CACHE", str(self.cache))
                patch.setattr(fitting.torch, "get_num_threads", lambda: 99)
                outcome = pickle.loads(pickle.dumps(work))(run)
            yield run, pickle.loads(pickle.dumps(outcome))


@pytest.fixture
def plan(in_workspace):
    return simulated_plan("hschg-plus", [4] * 8, SEEDS)


@pytest.fixture
def pool(plan, tmp_path, monkeypatch):
    workers = TwoWorkers(tmp_path / "elsewhere")
    monkeypatch.setenv("MOMENTGRAPH_CLUSTER", "cpu,cpu")
    monkeypatch.setattr(side_by_side, "open_pool", lambda: nullcontext(workers))
    return workers


def alone(plan, seeds):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MOMENTGRAPH_CLUSTER")
        return [train_stage(plan, seed) for seed in seeds]


def on_epoch(monkeypatch, notice):
    run_epoch = loop.run_epoch

    def noticed(*arguments):
        notice(*divmod(fitting.torch.initial_seed(), 1_000_003))
        return run_epoch(*arguments)

    monkeypatch.setattr(loop, "run_epoch", noticed)


def test_three_seeds_on_two_workers_train_once_each_and_give_the_same_bytes(plan, pool):
    pooled = [train_stage(plan, seed) for seed in SEEDS]
    assert pool.rounds == [[0, 1], [2]]
    assert not list((cache_folder() / "training").glob("*.pt"))
    assert pooled == alone(plan, SEEDS)
    assert len({own["weights.safetensors"] for own in pooled}) == 3


def test_a_siblings_error_shows_in_its_own_stage(plan, pool, monkeypatch):
    def fail(seed, epoch):
        if seed == 1:
            raise InputError("seed 1 diverged")

    on_epoch(monkeypatch, fail)
    train_stage(plan, 0)
    with pytest.raises(InputError, match="seed 1 diverged"):
        train_stage(plan, 1)
    train_stage(plan, 2)
    assert pool.rounds == [[0, 1], [1, 2]]


def test_a_sibling_that_kills_its_workers_fails_only_its_own_stage(plan, pool):
    pool.deadly_seed = 1
    assert [train_stage(plan, 0)] == alone(plan, [0])
    with pytest.raises(InputError, match=r"died .*seed=1"):
        train_stage(plan, 1)


def test_a_kill_repeats_no_finished_epoch(plan, pool, monkeypatch):
    epochs = []

    def kill_once(*place):
        epochs.append(place)
        if len(epochs) == 4:
            raise KeyboardInterrupt

    on_epoch(monkeypatch, kill_once)
    with pytest.raises(KeyboardInterrupt):
        train_stage(plan, 0)
    pooled = [train_stage(plan, seed) for seed in (0, 1)]
    assert [place for place in epochs if place[0] < 2] == [(1, 0), (1, 1), (0, 0), (0, 1), (0, 1)]
    assert pooled == alone(plan, (0, 1))


def test_a_worker_with_other_code_is_refused(plan, pool, monkeypatch):
    monkeypatch.setattr(side_by_side, "code_hashes", lambda *_: {"": os.environ["MOMENTGRAPH_CACHE"]})
    with pytest.raises(InputError, match="a worker runs other code"):
        train_stage(plan, 0)


def test_placing_the_work_is_no_part_of_a_stamp():
    stamped = code_hashes("momentgraph.stages.train")
    assert "momentgraph.pipeline.training" in stamped and not [
        name for name in stamped if "distributed" in name
    ]


def test_a_run_that_has_been_written_is_not_trained_beside_another(plan, pool):
    alone(plan, [1])
    train_stage(plan, 0)
    assert pool.rounds == [[0, 2]]
