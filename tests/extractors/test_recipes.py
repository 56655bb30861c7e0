"""Saved models trust that a recipe number always means the same computation.

These values record this release's output; the other tests say that it is right. If one moves on purpose,
raise that extractor's `recipe`.
"""

import pytest

from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.common.encoder import Encoder, sample_rows


@pytest.mark.parametrize(
    ("name", "role", "checkpoint", "settings", "recipe", "first_values"),
    [
        ("imagebind", "visual", "tiny_imagebind", {}, 1, [-0.2976, -0.0299, -0.2106, 0.1935]),
        ("imagebind", "audio", "tiny_imagebind", {}, 1, [-0.0856, -0.1606, 0.0524, -0.1911]),
        ("xclip", "visual", None, {}, 1, [-0.0202, -0.0489, -0.0385, 0.0166]),
        ("detr", "objects", None, {"short_side": 160}, 1, [0.0, 0.0061, 0.0, 0.0716]),
        ("i3d", "visual", "random_i3d", {"frames": 9}, 1, [0.0, 0.0002, 0.3287, 0.5234]),
    ],
)
def test_a_recipe_keeps_its_output(request, name, role, checkpoint, settings, recipe, first_values):
    weights = {"weights": str(request.getfixturevalue(checkpoint))} if checkpoint else {}
    encoder = Encoder(EXTRACTORS[name](precision="float32", **weights, **settings), role)
    (vector,) = encoder([encoder.tower.prepare(sample_rows(encoder.tower, 1.0)[0])])
    assert (encoder.settings.recipe, vector[:4]) == (recipe, pytest.approx(first_values, abs=5e-4))
