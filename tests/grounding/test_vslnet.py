from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph.language.records import Parse
from momentgraph.models.base import build_model
from momentgraph.models.vslnet.settings import VslNetSettings
from support.examples import WIDTHS, batch_of, queries
from support.recorded import by_name, recorded_queries

# From the makers' PyTorch code (26hzhang/VSLNet at 3793c625), given these weights and each query alone.
HIGHLIGHT = [0.18165, 0.00581, 0.01884, 0.00163, 0.01254, 0.01165]
ENDS = [
    [-1.74547, -1.80269, -1.80778, -1.81697, -1.7894, -1.78984],
    [-1.82196, -1.79455, -1.78161, -1.78486, -1.77271, -1.79559],
]
BEST = [0, 5]
LOSSES = {"span": 6.01435, "highlight": 28.77011}


@pytest.fixture(scope="module")
def model():
    return by_name(build_model(VslNetSettings(), WIDTHS))


@torch.no_grad()
def test_a_padded_query_has_the_makers_outputs(model):
    examples = [*recorded_queries()[:1], *recorded_queries(seconds=20, longer=True)]
    highlight, ends = model(batch_of(model, examples))
    np.testing.assert_allclose(highlight[0, :6].sigmoid(), HIGHLIGHT, atol=1e-4)
    np.testing.assert_allclose(ends[0, :, :6], ENDS, atol=1e-4)
    spans = model.predict(examples)[0]
    assert spans[0, :2].tolist() == BEST
    assert spans[:, 1].max() <= 6 and (np.diff(spans[:, 2]) <= 0).all()


@torch.no_grad()
def test_the_losses_are_the_makers(model):
    query = replace(recorded_queries(seconds=20)[0], spans=((3.3, 11.8),))
    losses = model.losses(batch_of(model, [query]))
    assert {name: float(loss) for name, loss in losses.items()} == pytest.approx(LOSSES, abs=1e-3)


def test_a_sentence_may_be_longer_than_the_table_of_positions_and_a_video_one_segment():
    model, (query,) = build_model(VslNetSettings(width=8, max_segments=4), WIDTHS), queries([1])
    (spans,) = model.predict([replace(query, parse=Parse(("word1",) * 9, query.parse.frames))])
    assert spans.tolist() == [[0, 1, 1]]
