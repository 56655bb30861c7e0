import math

import pytest
import torch

from momentgraph.models.hschg.lorentz import entailment_cost, exponential_map, exterior_angle, half_aperture


def textbook_angle(parent, child, curvature):
    """The arccosine form, in float64."""
    x, y = exponential_map(parent.double(), curvature), exponential_map(child.double(), curvature)
    b = -curvature * ((x[..., 1:] * y[..., 1:]).sum(-1) - x[..., 0] * y[..., 0])
    return torch.acos((y[..., 0] - b * x[..., 0]) / (x[..., 1:].norm(dim=-1) * (b**2 - 1).sqrt()))


@pytest.mark.parametrize(
    ("parent", "child", "angle", "aperture"),
    [
        ((1, 0), (2, 0), 0, 0.171016),
        ((1, 0), (0.5, 0), math.pi, 0.171016),
        ((1, 0), (0, 1), 2.566586, 0.171016),
        ((0.5, 0), (1.2, 0.5), 0.722667, 0.393915),
    ],
)
def test_check_values(parent, child, angle, aperture):
    parent, child = torch.tensor([parent, child], dtype=torch.float32)
    assert float(exterior_angle(parent, child)) == pytest.approx(angle, abs=1e-6)
    assert float(half_aperture(parent)) == pytest.approx(aperture, abs=1e-6)
    assert float(entailment_cost(parent, child)) == pytest.approx(max(0, angle - aperture), abs=2e-6)


@pytest.mark.parametrize("curvature", [0.1, 1, 4])
def test_points_lie_on_the_hyperboloid_and_angles_agree_with_the_textbook(curvature):
    parent, child = 0.5 * torch.randn(2, 200, 6, generator=torch.Generator().manual_seed(0))
    points = exponential_map(parent.double(), curvature)
    assert (points[:, 1:].square().sum(-1) - points[:, 0] ** 2).tolist() == pytest.approx(
        [-1 / curvature] * 200
    )
    expected = textbook_angle(parent, child, curvature).float()
    torch.testing.assert_close(exterior_angle(parent, child, curvature), expected, atol=1e-5, rtol=0)


def test_a_tiny_angle_survives_float32():
    parent, child = torch.tensor([[1.0, 0], [1.5, 1.5e-4]])
    assert float(exterior_angle(parent, child)) == pytest.approx(
        float(textbook_angle(parent, child, 1)), rel=1e-3
    )


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        pytest.param((18, 0), (10, 15), id="LayerNorm's length"),
        pytest.param((100, 0), (60, 80), id="overflow"),
        pytest.param((1, 0), (2, 0), id="straight beyond"),
        pytest.param((1, 0), (0.5, 0), id="straight before"),
        pytest.param((1, 0), (-1, 0), id="opposite"),
        pytest.param((1, 0.5), (1, 0.5), id="parent equals child"),
        pytest.param((1, 0), (1, 1e-4), id="almost equal"),
        pytest.param((math.asinh(0.2), 0), (0, 1), id="aperture at its limit"),
        pytest.param((0.01, 0), (0, 1), id="near the origin"),
        pytest.param((0, 0), (0, 1), id="parent at the origin"),
        pytest.param((1, 0), (0, 0), id="child at the origin"),
        pytest.param((0, 0), (0, 0), id="both at the origin"),
    ],
)
def test_values_and_gradients_are_finite_at_every_trap(parent, child):
    pair = torch.tensor([parent, child], dtype=torch.float32, requires_grad=True)
    for value in (entailment_cost(*pair), exterior_angle(*pair), half_aperture(pair), exponential_map(pair)):
        (gradient,) = torch.autograd.grad(value.sum(), pair)
        assert value.isfinite().all()
        assert gradient.isfinite().all()


def test_limits():
    point = torch.tensor([1.0, 0.5])
    assert entailment_cost(point, point) == 0
    assert float(half_aperture(torch.zeros(2))) == pytest.approx(math.pi / 2)
    assert exponential_map(torch.zeros(2)).tolist() == [1, 0, 0]
