from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph.models.base import build_model
from momentgraph.models.qd_detr.settings import QdDetrSettings
from support.examples import WIDTHS, batch_of, queries
from support.recorded import by_name, recorded_queries

# From the makers' code (wjun0830/QD-DETR at 56c63b2c), given these weights and queries without padding.
ANSWER = [
    [0.0, 2.59488, 0.20441],
    [0.0, 3.411, 0.20438],
    [0.29751, 2.94294, 0.20437],
    [0.0, 3.55178, 0.20432],
]
SALIENCY = [-0.38062, -0.56158, -0.55119, -0.69268, -1.30634, -0.99833]
LOSSES = {"span": 4.06609, "giou": 1.49293, "class": 3.38921, "saliency": 5.86404}


@pytest.fixture(scope="module")
def model():
    return by_name(build_model(QdDetrSettings(anchors=4), WIDTHS))


@torch.no_grad()
def test_a_padded_query_has_the_makers_outputs(model):
    examples = [*recorded_queries()[:1], *recorded_queries(seconds=20, longer=True)]
    np.testing.assert_allclose(model.predict(examples)[0], ANSWER, atol=2e-4)
    saliency = model.network.encode(*model.embed(batch_of(model, examples))).saliency
    np.testing.assert_allclose(saliency[0, :6], SALIENCY, atol=1e-4)


@torch.no_grad()
def test_the_losses_are_the_makers(model):
    """Their margin loss was given every pair of segments. The second query has two moments."""
    losses = model.losses(batch_of(model, recorded_queries()))
    assert {name: float(loss) for name, loss in losses.items()} == pytest.approx(LOSSES, abs=1e-3)


@pytest.mark.parametrize("spans", [((0, 6),), ((2.1, 2.2),), tuple((n, n + 0.5) for n in range(6))])
def test_a_whole_video_a_glimpse_and_more_moments_than_anchors_have_finite_gradients(spans):
    model = build_model(QdDetrSettings(width=8, anchors=4), WIDTHS)
    sum(model.losses(batch_of(model, [replace(q, spans=spans) for q in queries([6, 9])])).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
