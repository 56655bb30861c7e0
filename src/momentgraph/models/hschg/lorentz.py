"""Entailment cones in the Lorentz model of curvature -c.

A point is given by its tangent vector at the origin, (..., D), which `exponential_map` carries onto the
hyperboloid. Angles come straight from those vectors, in a form without the cancellation of the usual
arccosine, so they are accurate in float32 and need no float64, which MPS lacks.
"""

import math

import torch
from torch import Tensor

APERTURE_CONSTANT = 0.1  # K
# Products of two hyperbolic sines, squared by atan2's gradient, overflow float32 soon after this radius.
MAXIMUM_RADIUS = 20.0
TINY = 1e-12


def _radius(tangent: Tensor, curvature: float) -> Tensor:
    return (math.sqrt(curvature) * tangent.norm(dim=-1)).clamp(TINY, MAXIMUM_RADIUS)


def _direction(tangent: Tensor) -> Tensor:
    return tangent / tangent.norm(dim=-1, keepdim=True).clamp(min=1e-6)


def exponential_map(tangent: Tensor, curvature: float = 1.0) -> Tensor:
    """Phi_c of eq. 25: (..., D) to (..., 1 + D), the time coordinate first."""
    radius = _radius(tangent, curvature)[..., None]
    space = (
        tangent * radius.sinh() / (math.sqrt(curvature) * tangent.norm(dim=-1, keepdim=True)).clamp(min=TINY)
    )
    return torch.cat([radius.cosh() / math.sqrt(curvature), space], dim=-1)


def half_aperture(parent: Tensor, curvature: float = 1.0) -> Tensor:
    """asin(2K / sinh r), which stays at pi / 2 near the origin."""
    sine = 2 * APERTURE_CONSTANT / _radius(parent, curvature).sinh().clamp(min=APERTURE_CONSTANT)
    is_open = sine >= 1  # the arcsine's slope is infinite there
    return torch.where(is_open, math.pi / 2, torch.where(is_open, 0, sine).asin())


def exterior_angle(parent: Tensor, child: Tensor, curvature: float = 1.0) -> Tensor:
    """The oxy-angle: 0 for a child straight beyond its parent, pi for one between it and the origin.

    A child on its parent has no angle; it gets 0, as a concept entails itself.
    """
    r, s = _radius(parent, curvature), _radius(child, curvature)
    towards_parent, towards_child = _direction(parent), _direction(child)
    # With phi between the two directions, these are 2 sin(phi / 2) and 2 cos(phi / 2).
    difference = (towards_parent - towards_child).norm(dim=-1)
    total = (towards_parent + towards_child).norm(dim=-1)
    across = s.sinh() * difference * total / 2
    along = (s - r).sinh() - r.cosh() * s.sinh() * difference**2 / 2
    coincide = across.abs() + along.abs() < 1e-6
    return torch.atan2(torch.where(coincide, 0, across), torch.where(coincide, 1, along))


def entailment_cost(parent: Tensor, child: Tensor, curvature: float = 1.0) -> Tensor:
    """Eq. 26: how far the child lies outside its parent's cone, in radians."""
    return (exterior_angle(parent, child, curvature) - half_aperture(parent, curvature)).relu()
