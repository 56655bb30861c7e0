"""Whether a video shows a query at all: a logistic regression on how well its best span matches."""

import torch
from torch import Tensor, nn

STEPS = 500


class Presence(nn.Module):
    """Gives log-odds, for a present and an absent query being equally likely beforehand."""

    weights: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        # Until it is fitted, every input counts a little for presence. The last weight is the bias.
        self.register_buffer("weights", torch.tensor([1 / width] * width + [0.0]))

    def fit(self, present: Tensor, absent: Tensor) -> None:
        """Fit to (N, width) rows of each class. A unit Gaussian prior holds the weights in place."""
        evidence = torch.cat([present, absent]).cpu().double()
        inputs = torch.cat([evidence, evidence.new_ones(len(evidence), 1)], dim=1)
        targets = (torch.arange(len(evidence)) < len(present)).double()
        counts = torch.where(targets > 0, 1, len(present) / len(absent))
        weights = prior = self.weights.cpu().double()
        # A quarter bounds the logistic curvature, so each step lowers the loss from any start.
        curvature = inputs.T * counts / 4 @ inputs + torch.eye(len(prior))
        for _ in range(STEPS):
            gradient = inputs.T @ (counts * ((inputs @ weights).sigmoid() - targets)) + weights - prior
            weights = weights - torch.linalg.solve(curvature, gradient)
        self.weights.copy_(weights)

    def forward(self, evidence: Tensor) -> Tensor:
        return evidence @ self.weights[:-1] + self.weights[-1]
