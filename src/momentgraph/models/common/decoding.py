"""Deciding a whole video at once, by a chain whose transition costs are counted from training labels.

Shapes: B clips, T segments, C classes, S = 2C + 2 states. The states are: inside each class's event; in the
background after each class's event; before the first event; and in a clip that has none. Remembering the
class through the background makes a second event of that class cheap, and a stray other class dear.
A step's chance depends only on which of these four groups it joins, and on whether the class stays, so a
segment costs O(S) and not O(S^2).
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.metrics.events import score_overlapping
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader

# Counts are kept by kind of state and kind of step, not by class, so they hold for unseen classes too.
START, BEFORE, INSIDE, AFTER = range(4)
BACKGROUND, SAME_CLASS, NEW_CLASS, NO_EVENT = range(4)
POSSIBLE_STEPS = [[1, 0, 1, 1], [1, 0, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0]]
IMPOSSIBLE = -1e4
# Mildest first, so that a tie changes least.
SCALES = (1, 0.7, 1.4, 0.5, 2, 0.3, 4, 0.15, 10)
SHIFTS = (0, -0.25, 0.25, -0.5, 0.5, -1, 1, -1.5, 1.5, -2, 2, -3, 3)


def count_steps(clips: Sequence[NDArray[np.bool_]]) -> NDArray[np.float32]:
    """Count how often each kind of state is left by each kind of step, in clips' (T, C) labels: (4, 4)."""
    counts = np.zeros((4, 4), np.float32)
    for labels in clips:
        if not labels.any():
            counts[START, NO_EVENT] += 1
            continue
        state, last = START, None
        for held in labels:
            if not held.any():
                counts[state, BACKGROUND] += 1
                state = BEFORE if last is None else AFTER
            else:
                counts[state, NEW_CLASS if last is None or not last[held].any() else SAME_CLASS] += 1
                state, last = INSIDE, held
    return counts


class JointDecoder(nn.Module):
    """A hidden Markov chain over (B, T, C) evidence: each class's log odds against background."""

    counts: Tensor
    class_count: Tensor
    longest: Tensor
    adjustment: Tensor
    is_adjusted: Tensor
    prior_counts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("counts", torch.zeros(4, 4))
        self.register_buffer("class_count", torch.tensor(1))
        self.register_buffer("longest", torch.tensor(1))
        self.register_buffer("adjustment", torch.tensor([1.0, 0.0]))  # the evidence's scale and shift
        self.register_buffer("is_adjusted", torch.tensor(False))
        self.register_buffer("prior_counts", 0.5 * torch.tensor(POSSIBLE_STEPS), persistent=False)

    def calibrate(self, training: ClipLoader) -> None:
        clips = [np.asarray(clip.targets) for clip in training.examples]
        self.class_count.fill_(clips[0].shape[1])
        self.counts.copy_(torch.from_numpy(count_steps(clips)))
        self.longest.fill_(max(map(len, clips)))

    def chain(self, mask: Tensor, classes: int, class_change: float = 0) -> tuple[Tensor, Tensor]:
        """The (4,) probabilities of a first state of each group, and the (B, 2, 4, 4) ones of a step.

        Their axes are: whether the class stays, the group that is left, and the group that is reached.
        """
        counts = self.counts + self.prior_counts
        counts[INSIDE:, NEW_CLASS] = counts[INSIDE:, NEW_CLASS].maximum(
            class_change * counts[INSIDE:].sum(dim=1)
        )
        rates = counts / counts.sum(dim=1, keepdim=True)
        # Asking about fewer classes must not make each of them likelier.
        new = rates[:, NEW_CLASS] / self.class_count.clamp(min=classes)
        start = torch.stack([new[START], 0 * new[START], rates[START, BACKGROUND], rates[START, NO_EVENT]])
        steps = start.new_zeros(2, 4, 4)
        for group, kind in enumerate((INSIDE, AFTER)):
            steps[0, group, 0] = new[kind]
            steps[1, group, 0], steps[1, group, 1] = rates[kind, SAME_CLASS], rates[kind, BACKGROUND]
        steps[:, 2, 0], steps[:, 2, 2], steps[:, 3, 3] = new[BEFORE], rates[BEFORE, BACKGROUND], 1
        # A video longer than any in training counts as several such clips, joined at unknown places.
        restart = (1 / self.longest - 1 / mask.sum(dim=1)).clamp(min=0)[:, None, None, None]
        return start, (1 - restart) * steps + restart * start

    def loss(self, evidence: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        """The negative log probability of the (B, T) labels, for each segment."""
        classes = evidence.shape[-1]
        scores = _state_scores(evidence)
        is_allowed = _state_labels(classes, mask.device) == targets[..., None]
        # Two forward passes side by side: over all paths, and over those that give the labels.
        scores = torch.stack([scores, torch.where(is_allowed, scores, IMPOSSIBLE)])  # (2, B, T, S)
        (start, steps), groups = self.chain(mask, classes), _state_groups(classes, mask.device)
        is_member = (groups[:, None] == torch.arange(4, device=mask.device)).float()  # (S, 4)
        # Every state is reached from each group's total; its own class's two states then get their due.
        usual, extra = steps[:, 0][..., groups], (steps[:, 1] - steps[:, 0])[:, :2, :2, None]
        paths = _log(start[groups]) + scores[:, :, 0]
        for step in range(1, mask.shape[1]):
            peak = paths.detach().amax(dim=-1, keepdim=True)
            shares = (paths - peak).exp()
            own = (shares[..., :-2].unflatten(-1, (2, 1, classes)) * extra).sum(dim=2).flatten(2)
            reached = torch.einsum("nbg,bgs->nbs", shares @ is_member, usual) + functional.pad(own, (0, 2))
            paths = torch.where(mask[:, step, None], _log(reached) + peak + scores[:, :, step], paths)
        every, right = paths.logsumexp(dim=-1)
        return (every - right).sum() / mask.sum()

    def decode(self, evidence: Tensor, mask: Tensor, class_change: float = 0) -> Tensor:
        """The (B, T) labels on each clip's likeliest path, by Viterbi's algorithm.

        Another class follows with a chance of at least `class_change`, even if training showed none.
        """
        (scale, shift), classes = self.adjustment, evidence.shape[-1]
        scores = _state_scores(scale * (evidence + shift))
        start, steps = (part.log() for part in self.chain(mask, classes, class_change))
        groups, stay = _state_groups(classes, mask.device), torch.arange(2 * classes + 2, device=mask.device)
        best, origins = start[groups] + scores[:, 0], []
        for step in range(1, mask.shape[1]):
            reached, origin = _likeliest_steps(best, steps, groups)
            best = torch.where(mask[:, step, None], reached + scores[:, step], best)
            origins.append(torch.where(mask[:, step, None], origin, stay))
        path = [best.argmax(dim=-1, keepdim=True)]
        for origin in reversed(origins):
            path.append(origin.gather(1, path[-1]))
        return _state_labels(classes, mask.device)[torch.cat(path[::-1], dim=1)]

    def adjust(self, validation: Sequence[tuple[Tensor, ClipBatch]]) -> None:
        """Choose the scale and shift that score best, from each validation batch's evidence."""
        true = [own.numpy() > 0 for _, batch in validation for own in batch.unpadded(batch.host.labels)]
        ids = np.arange(true[0].shape[1])

        def score(adjustment: tuple[float, float]) -> float:
            self.adjustment.copy_(torch.tensor(adjustment))
            decoded = (
                batch.unpadded(self.decode(evidence, batch.mask).cpu()) for evidence, batch in validation
            )
            predicted = [own.numpy()[:, None] == ids for clips in decoded for own in clips]
            return float(score_overlapping(predicted, true)[:, :3].mean())

        self.adjustment.copy_(torch.tensor(max(product(SCALES, SHIFTS), key=score)))
        self.is_adjusted.fill_(True)


def _likeliest_steps(best: Tensor, steps: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """For each of the (B, S) states, the score of its best arrival, and where that comes from.

    In each group, only its own class's state and the best of another class can win.
    """
    classes, states = len(groups) // 2 - 1, torch.arange(len(groups), device=best.device)
    own = states % classes  # the last two states have no class, and their steps do not ask for one
    leaders = best[:, :-2].unflatten(1, (2, classes)).topk(min(2, classes)).indices  # (B, 2, 2)
    others = torch.where(leaders[..., :1] == own, leaders[..., -1:], leaders[..., :1])  # (B, 2, S)
    chances = steps[..., groups]  # (B, 2, 4, S)
    firsts = classes * torch.arange(2, device=best.device)[:, None]
    origins = [(own + firsts).expand_as(others), others + firsts, states[-2:, None].expand_as(others)]
    changes = chances[:, 0, :2] if classes > 1 else chances[:, 1, :2]
    candidates = torch.cat(origins, dim=1)  # (B, 6, S)
    left = best.gather(1, candidates.flatten(1)).view_as(candidates)
    reached, chosen = (left + torch.cat([chances[:, 1, :2], changes, chances[:, 0, 2:]], dim=1)).max(dim=1)
    return reached, candidates.gather(1, chosen[:, None])[:, 0]


def _state_groups(classes: int, device: torch.device) -> Tensor:
    states = torch.arange(2 * classes + 2, device=device)
    return torch.where(states < 2 * classes, states // classes, states - 2 * classes + 2)


def _state_scores(evidence: Tensor) -> Tensor:
    return functional.pad(evidence, (0, evidence.shape[-1] + 2))


def _state_labels(classes: int, device: torch.device) -> Tensor:
    return torch.arange(2 * classes + 2, device=device).clamp(max=classes)


def _log(probabilities: Tensor) -> Tensor:
    return probabilities.clamp(min=1e-30).log()
