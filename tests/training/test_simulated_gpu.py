"""Every model and tower on a simulated GPU. It does not replace `make test-gpu`."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch

from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.models.base import build_model
from momentgraph.models.catalogue import MODELS
from momentgraph.models.settings import TrainingSettings
from momentgraph.pipeline.plan import find_model
from momentgraph.utils.devices import fast_dtype, pick_device
from support.examples import WIDTHS, batch_of, clips, queries, raw_rows
from support.simulated_device import simulated
from tests.gpu.test_encoders import TOWERS, tiny


def in_a_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_models(kind):
    """How many operations of each model ran on the device."""
    os.environ.pop("MOMENTGRAPH_DEVICE")
    counts = {}
    with simulated(kind) as simulation:
        device = pick_device() if kind == "cuda" else simulation.device
        for name in (*MODELS, "hschg-decoded"):
            narrow = {"width": 16} if "width" in MODELS.get(name, MODELS["hschg"]).model_fields else {}
            settings, before = find_model(name, {name: narrow}), simulation.operations
            model = build_model(settings, WIDTHS).to(device)
            examples = (clips if settings.task == "events" else queries)([3, 4, 6])
            with torch.set_grad_enabled(kind == "meta"):
                model.calibrate(model.loader(examples))
                if isinstance(settings, TrainingSettings):
                    with torch.autocast(device.type, torch.bfloat16, enabled=settings.mixed_precision):
                        loss = sum(model.train().losses(batch_of(model, examples)).values())
                    if kind == "meta":
                        loss.backward()
                    model.after_step()
                model.conclude(model.loader(examples))
            assert all(np.isfinite(answer).all() for answer in model.predict(examples))
            counts[name] = simulation.operations - before
    is_triton_off = kind != "cuda" or torch.backends.python_native.is_operation_disabled("bmm")
    return counts, simulation.outer_products, is_triton_off


@pytest.mark.parametrize("kind", ["cuda", "meta"])
def test_no_model_mixes_devices_or_needs_a_compiler(kind):
    counts, outer_products, is_triton_off = in_a_process(run_models, kind)
    assert counts.keys() >= MODELS.keys() and all(counts.values())
    assert outer_products and is_triton_off


def run_towers(towers):
    """Each tower's lowest cosine with the CPU's vectors."""

    def encode(name, role, weights):
        # I3D has its full size, and takes minutes where bfloat16 is emulated.
        is_slow = name == "i3d" and fast_dtype(torch.device("cpu")) == torch.float32
        encoder = Encoder(EXTRACTORS[name](weights=weights, precision="float32" if is_slow else "auto"), role)
        encoder.batch_size = min(encoder.batch_size, 16 if role == "text" else 1)
        if role == "text":
            return encoder.encode_texts(["a dog", "two cats"])
        return encoder([encoder.tower.prepare(row) for row in raw_rows(encoder.tower, 1)])

    expected = [torch.from_numpy(encode(*tower)) for tower in towers]
    os.environ.pop("MOMENTGRAPH_DEVICE")
    with simulated("cuda") as simulation:
        found = [torch.from_numpy(encode(*tower)) for tower in towers]
    assert simulation.operations
    return [float(torch.cosine_similarity(*pair).min()) for pair in zip(found, expected, strict=True)]


def test_no_tower_mixes_devices(request):
    roles = [*TOWERS, *((name, "text") for name in ("xclip", "clip", "clap", "siglip2"))]
    cosines = in_a_process(run_towers, [(name, role, tiny(request, name)) for name, role in roles])
    assert cosines == pytest.approx([1] * len(roles), abs=5e-3)
