"""A hidden Markov chain for each class, and the learnt rivalry between classes.

Shapes: B clips, T segments, C classes. A chain has three states: before the class's first event, inside
one, and after one, from where a further event is likelier than a first. All classes share the chances of a
step, which therefore hold for unseen classes too.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

BEFORE, INSIDE, AFTER, START = range(4)
POSSIBLE_STEPS = [[1, 1, 0], [0, 1, 1], [0, 1, 1], [1, 1, 0]]
LARGEST_EVIDENCE = 30.0  # so that no chance underflows


def count_steps(clips: Sequence[NDArray[np.bool_]]) -> NDArray[np.intp]:
    """Count the steps from each state, and from the start, to each state in (T, C) labels: (4, 3)."""
    counts = np.zeros(12, np.intp)
    for labels in clips:
        states = np.where(labels, INSIDE, np.where(labels.cumsum(axis=0) > 0, AFTER, BEFORE))
        counts += np.bincount((3 * np.insert(states[:-1], 0, START, axis=0) + states).ravel(), minlength=12)
    return counts.reshape(4, 3)


def exclusion(clips: Sequence[NDArray[np.bool_]]) -> float:
    """How far classes exclude each other: 1 if no two share a segment, 0 if as many do as by chance."""
    held = np.concatenate([labels.sum(axis=1) for labels in clips])
    rates = sum(labels.sum(axis=0) for labels in clips) / len(held)
    by_chance = np.sum(rates) ** 2 - np.sum(rates**2)
    return float(max(1 - np.mean(held * (held - 1)) / max(by_chance, 1e-9), 0))


class ClassChains(nn.Module):
    """From each segment's own evidence to the log odds of each class given the whole video: (B, T, C)."""

    counts: Tensor
    longest: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("counts", torch.ones(4, 3))
        self.register_buffer("longest", torch.tensor(1))
        self.own_weight, self.rivalry = nn.Parameter(torch.tensor(0.1)), nn.Parameter(torch.tensor(0.0))

    @torch.no_grad()
    def calibrate(self, clips: Sequence[NDArray[np.bool_]]) -> None:
        self.counts.copy_(torch.from_numpy(count_steps(clips) + 0.5 * np.array(POSSIBLE_STEPS)))
        self.longest.fill_(max(map(len, clips)))
        self.rivalry.fill_(exclusion(clips))

    def forward(self, evidence: Tensor, mask: Tensor) -> Tensor:
        # A long event's segments repeat each other, so each counts for less along the chain.
        leaving = self.counts[INSIDE, AFTER] / self.counts[INSIDE].sum()
        odds = self.log_odds(leaving * evidence, mask) + self.own_weight * evidence
        return odds - self.rivalry * rivals(odds)

    def log_odds(self, evidence: Tensor, mask: Tensor) -> Tensor:
        """Each class's log odds on its own, by the forward-backward algorithm."""
        rates = self.counts / self.counts.sum(dim=1, keepdim=True)
        # A video longer than any in training counts as several such clips, joined at unknown places.
        restart = (1 / self.longest - 1 / mask.sum(dim=1)).clamp(min=0)[:, None, None]
        steps = (1 - restart) * rates[:START] + restart * rates[START]  # (B, 3, 3)
        own = (evidence * mask[..., None]).clamp(-LARGEST_EVIDENCE, LARGEST_EVIDENCE).transpose(0, 1)
        chances = torch.stack([-own, own, -own], dim=2).sigmoid()  # (T, B, 3, C)
        # Both directions go through one loop, side by side.
        chances, steps = torch.cat([chances, chances.flip(0)], dim=1), torch.cat([steps.mT, steps])
        first = rates[START, :, None].expand(len(mask), 3, evidence.shape[2])
        messages = [torch.cat([first, torch.ones_like(first)])]
        for chance in chances[:-1].unbind():
            belief = messages[-1] * chance
            messages.append(steps @ (belief / belief.sum(dim=1, keepdim=True)))
        forward, backward = torch.stack(messages).chunk(2, dim=1)
        before, inside, after = (forward * backward.flip(0)).unbind(dim=2)
        return evidence + (inside / (before + after)).log().transpose(0, 1)


def rivals(log_odds: Tensor) -> Tensor:
    """For each class, log(1 + the sum of the others' odds), which is what a softmax would take from it."""
    padded = nn.functional.pad(log_odds, (0, 1))
    is_best = torch.arange(padded.shape[-1], device=padded.device) == padded.argmax(dim=-1, keepdim=True)
    # The best class's odds may swamp the sum, so its rivals are added up without it.
    total, rest = (own.logsumexp(dim=-1, keepdim=True) for own in (padded, padded.masked_fill(is_best, -1e4)))
    others = total + (-(padded - total).exp().masked_fill(is_best, 0)).log1p()
    return torch.where(is_best, rest, others)[..., :-1]
