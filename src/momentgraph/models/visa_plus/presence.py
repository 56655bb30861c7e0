"""Whether a video shows a query at all: a logistic regression on how well its best span matches."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from momentgraph.tasks.grounding.examples import QueryExample

STEPS = 500
STRANGERS = 3  # other videos in which each query is looked for


class Presence(nn.Module):
    """Gives log-odds, for a present and an absent query being equally likely beforehand."""

    weights: Tensor

    def __init__(self, signs: int) -> None:
        super().__init__()
        # Until it is fitted, every sign counts a little for presence. The last weight is the bias.
        self.register_buffer("weights", torch.tensor([1 / signs] * signs + [0.0]))

    def fit(self, present: Tensor, absent: Tensor) -> None:
        """From (N, signs) of each class. A unit Gaussian prior holds the weights near their last values."""
        signs = torch.cat([present, absent]).cpu().double()
        inputs = torch.cat([signs, signs.new_ones(len(signs), 1)], dim=1)
        targets = (torch.arange(len(signs)) < len(present)).double()
        counts = torch.where(targets > 0, 1, len(present) / len(absent))
        weights = prior = self.weights.cpu().double()
        # A quarter bounds the logistic curvature, so each step lowers the loss from any start.
        curvature = inputs.T * counts / 4 @ inputs + torch.eye(len(prior))
        for _ in range(STEPS):
            gradient = inputs.T @ (counts * ((inputs @ weights).sigmoid() - targets)) + weights - prior
            weights = weights - torch.linalg.solve(curvature, gradient)
        self.weights.copy_(weights)

    def forward(self, signs: Tensor) -> Tensor:
        return signs @ self.weights[:-1] + self.weights[-1]


def absent_queries(examples: Sequence[QueryExample]) -> list[QueryExample]:
    """Each query put to a few of the other videos, none of which is annotated with the same words."""
    videos = list(dict.fromkeys(query.footage for query in examples))
    places = {footage: place for place, footage in enumerate(videos)}
    shown = {(query.footage, query.parse.words) for query in examples}
    # Far apart in the list, since neighbours are often parts of one recording.
    steps = sorted({len(videos) * part // (STRANGERS + 1) for part in range(1, STRANGERS + 1)})
    return [
        replace(query, footage=other, spans=())
        for query in examples
        for other in (videos[(places[query.footage] + step) % len(videos)] for step in steps)
        if (other, query.parse.words) not in shown
    ]
