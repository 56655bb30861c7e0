"""What can be known of a step on a GPU without one."""

import re
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from momentgraph.models.base import build_model
from momentgraph.models.baselines.fine_tuned import FineTuned
from momentgraph.models.common.functional import cross_entropies
from momentgraph.models.visa.model import Visa
from momentgraph.pipeline.plan import find_model
from momentgraph.stages import evaluate
from momentgraph.utils.errors import InputError
from support.examples import WIDTHS, calibrated, clips, queries
from tests.training.simulated_workspace import SMALL, simulated_plan, train_stage

# From the documentation of torch.use_deterministic_algorithms; older releases also refuse cumsum.
REFUSED = re.compile(
    r"pool|upsample|reflection_pad|nll_loss|ctc|embedding_bag(?!_forward_only)|\bput|histc|bincount|median"
    r"|grid_s|scatter_red|cumsum"
)
WAITING = re.compile("_local_scalar_dense|nonzero|_linalg_check_errors")


class Watch(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.on_device, self.mixing, self.every = set(), set(), set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = [own for own in tree_leaves((arguments, options)) if isinstance(own, torch.Tensor)]
        self.every.add(str(operation))
        if any(tensor.is_meta for tensor in tensors):
            self.on_device.add(str(operation))
            if any(tensor.is_cpu and tensor.ndim for tensor in tensors):
                self.mixing.add(str(operation))
        return operation(*arguments, **options or {})


def watched_step(name, device, **changes):
    settings = find_model(name, {name: SMALL[name] | changes})
    examples = (clips if settings.task == "events" else queries)([3, 4])
    model = calibrated(settings, examples).train()
    loader = replace(model.loader(examples), device=torch.device(device))
    model.to(device)
    with Watch() as watch:
        sum(model.losses(loader.collate(examples)).values()).backward()
        model.after_step()
    assert "aten.addmm.default" in watch.every
    return watch


@pytest.mark.parametrize("name", ["hschg", "hschg-plus", "visa-assl", "visa-plus"])
def test_a_step_stays_on_its_device_and_never_waits_for_it(monkeypatch, name):
    """The meta device holds no values, so reading one back raises. ASSL's masked pass must read its mask."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it knows no meta device
    changes = {"masked_weight": 0, "consistency_weight": 0} if name == "visa-assl" else {}
    watch = watched_step(name, "meta", **changes)
    assert not watch.mixing
    assert not list(filter(WAITING.search, watch.on_device))


@pytest.mark.parametrize("name", ["hschg", "hschg-plus", "visa-assl", "visa-plus"])
def test_a_step_uses_nothing_that_deterministic_cuda_refuses(name):
    assert not list(filter(REFUSED.search, watched_step(name, "cpu").every))


def test_cross_entropies():
    entropies = cross_entropies(torch.tensor([[1.0, 3], [1, 1]]).log(), torch.tensor([1, 0]))
    assert entropies.tolist() == pytest.approx(np.log([4 / 3, 2]))


def run_out(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.mark.parametrize(
    ("name", "kind", "remedy"),
    [
        ("fine-tuned", FineTuned, "lower batch_size (now 8) under models.fine-tuned in params.yaml"),
        ("visa", Visa, "lower batch_size (now 8) or max_segments (now 128) under models.visa in params.yaml"),
    ],
)
def test_running_out_of_memory_names_the_setting(in_workspace, monkeypatch, name, kind, remedy):
    plan = simulated_plan(name, [5] * 4, batch_size=8, epochs=1)
    train_stage(plan)
    monkeypatch.setattr(kind, "answer", run_out)
    with pytest.raises(InputError, match=re.escape(remedy)):
        evaluate.run(plan, name, "0")
    monkeypatch.setattr(kind, "losses", run_out)
    with pytest.raises(InputError, match=re.escape(remedy)):
        train_stage(plan)


@pytest.mark.parametrize(("name", "make"), [("hschg", clips), ("visa", queries)])
def test_a_lower_batch_size_also_predicts_fewer_at_a_time(name, make):
    model = build_model(find_model(name, {name: SMALL[name] | {"batch_size": 2}}), WIDTHS)
    assert [len(batch.mask) for batch in model.loader(make([5] * 9))] == [4, 4, 1]
