"""The Lorentz geometry at any point, against hyperbolic trigonometry in float64."""

import math

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from momentgraph.models.hschg.lorentz import entailment_cost, exponential_map, exterior_angle, half_aperture

CURVATURE, LENGTH = st.floats(0.1, 4), st.floats(0.05, 3)
ANGLE = st.floats(0.01, math.pi - 0.01)
ANY_POINT = st.tuples(*[st.floats(-128, 128, width=32)] * 3)


def polar(length, angle, dtype=torch.float32):
    return torch.tensor([length * math.cos(angle), length * math.sin(angle), 0], dtype=dtype)


def side_opposite(r, s, angle):
    """The hyperbolic law of cosines, at curvature -1."""
    return math.acosh(math.cosh(r) * math.cosh(s) - math.sinh(r) * math.sinh(s) * math.cos(angle))


@given(LENGTH, LENGTH, ANGLE, CURVATURE)
def test_the_exponential_map_keeps_lengths_and_angles_at_the_origin(first, second, angle, curvature):
    root = math.sqrt(curvature)
    x, y = (exponential_map(polar(*p, torch.float64), curvature) for p in ((first, 0), (second, angle)))
    assert float(x[0] ** 2 - x[1:] @ x[1:]) == pytest.approx(1 / curvature)
    assert math.acosh(root * x[0]) / root == pytest.approx(first)
    distance = math.acosh(curvature * (x[0] * y[0] - x[1:] @ y[1:]))
    assert distance == pytest.approx(side_opposite(root * first, root * second, angle), rel=1e-5)


@given(LENGTH, LENGTH, ANGLE, CURVATURE, st.floats(0, 7))
def test_the_cost_follows_from_the_triangle_however_it_is_turned(first, second, angle, curvature, turn):
    r, s = math.sqrt(curvature) * first, math.sqrt(curvature) * second
    between = side_opposite(r, s, angle)
    assume(between > 0.01 and abs(math.sinh(r) - 0.2) > 1e-3)  # there float32's rounding is magnified
    cosine = (math.cosh(r) * math.cosh(between) - math.cosh(s)) / (math.sinh(r) * math.sinh(between))
    outside, aperture = math.pi - math.acos(min(1, max(-1, cosine))), math.asin(min(1, 0.2 / math.sinh(r)))
    parent, child = polar(first, turn), polar(second, turn + angle)
    assert float(exterior_angle(parent, child, curvature)) == pytest.approx(outside, abs=2e-4)
    assert float(half_aperture(parent, curvature)) == pytest.approx(aperture, abs=1e-5)
    assert float(entailment_cost(parent, child, curvature)) == pytest.approx(
        max(0, outside - aperture), abs=2e-4
    )


@given(ANY_POINT, ANY_POINT, CURVATURE)
def test_the_cost_is_an_angle_with_a_finite_gradient_everywhere(parent, child, curvature):
    pair = torch.tensor([parent, child], requires_grad=True)
    cost = entailment_cost(*pair, curvature)
    assert 0 <= cost.item() <= math.pi + 1e-6
    assert torch.autograd.grad(cost, pair)[0].isfinite().all()
