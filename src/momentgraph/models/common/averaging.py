"""A network whose weights are a moving average of another's."""

import torch
from torch import Tensor, nn


@torch.no_grad()
def follow(average: nn.Module, online: nn.Module, decay: float | Tensor) -> None:
    """theta_T <- decay * theta_T + (1 - decay) * theta_O, for each parameter that the average has."""
    leaders, pace = dict(online.named_parameters()), 1 - decay
    for name, parameter in average.named_parameters():
        parameter.lerp_(leaders[name], pace)
