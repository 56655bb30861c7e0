"""Where each class lies in one modality: by its prompt, and by what training showed of it or of its like.

Shapes: B clips, T segments, D width, C classes asked about, K classes with events in training.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot, pad

SAME_PROMPT = 0.999  # the cosine that a text keeps with itself across devices and precisions
RIDGE = 0.3
SHARED_VARIANCE = 10.0  # the prior variance of what all classes' corrections have in common
SAMPLE_ROWS = 10_000
WHITENED_AXES = 128


class ClassCurves(NamedTuple):
    directions: Tensor  # (B, T, D): the centred segments, as unit vectors
    cosines: Tensor  # (B, T, C, 2): to the prompt and to the learnt vector, in training's deviations
    is_known: Tensor  # (B, C): whether the learnt vector is the class's own mean
    frequency: Tensor  # (C,): the log of its share of training, less the mean of these; 0 for an unseen class


class TrainingView(NamedTuple):
    """What makes training's curves look as they will on new clips and classes."""

    labels: Tensor  # (B, T, C), by which each clip is left out of its classes' means
    held: Tensor  # (B, S): a few classes, among which are all that the clip holds
    held_out: Tensor  # (B, C): the classes that are treated as unseen


class ClassVectors(nn.Module):
    """Gives each class's similarity curves. Having no gradients, it cannot unlearn the unseen classes."""

    centre: Tensor
    text_centre: Tensor
    spreads: Tensor
    prompts: Tensor
    sums: Tensor
    counts: Tensor
    axes: Tensor
    shrinkage: Tensor
    variation: Tensor
    shift: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        shapes = {"centre": [width], "text_centre": [width], "spreads": [2], "variation": [2]}
        shapes |= {
            "prompts": [0, width],
            "sums": [0, width],
            "counts": [0],
            "axes": [0, width],
            "shrinkage": [0],
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))
        self.register_buffer("shift", torch.zeros(width), persistent=False)
        self.register_load_state_dict_pre_hook(_take_saved_shapes)

    def calibrate(
        self,
        clips: Iterable[tuple[Tensor, Tensor]],
        lengths: Sequence[int],
        prompts: Tensor,
        whitening: float = 0,
    ) -> None:
        """Fit to each clip's (T, D) rows, (T, C) labels and T, and the prompts with background last."""
        sums, counts, sample = torch.zeros_like(prompts), prompts.new_zeros(len(prompts)), []
        stride, passed, energy = -(-sum(lengths) // SAMPLE_ROWS), 0, prompts.new_zeros(())
        for rows, labels in clips:
            members = pad(labels, (0, 1), value=1)  # the last column counts every row
            sums, counts = sums.addmm_(members.T, rows), counts + members.sum(dim=0)
            energy += len(rows) * rows.mean(dim=0).square().sum()
            sample.append(rows[-passed % stride :: stride].clone())  # a view would keep the whole clip
            passed += len(rows)
        # Most of every vector is the gap between its modality and text, which favours some prompts always.
        self.centre, self.text_centre = sums[-1] / counts[-1], prompts.mean(dim=0)
        shown = counts[:-1].nonzero()[:, 0]
        self.prompts, self.counts = prompts[shown], counts[shown]
        self.sums = sums[shown] - self.counts[:, None] * self.centre
        of_classes = (self.sums / self.counts[:, None]).square().sum(dim=1).mean()
        of_clips = energy / counts[-1] - self.centre.square().sum()
        self.variation = torch.stack([of_classes, of_clips * counts[-1] / len(lengths)])
        rows = torch.cat(sample) - self.centre
        if whitening:
            self._fit_whitening(rows, whitening)
        vectors = self._centred(self.prompts), self.sums
        spreads = [(self._whitened(rows) @ self._whitened(own).T).square().mean().sqrt() for own in vectors]
        self.spreads = torch.stack(spreads).clamp(min=1e-3)

    def _fit_whitening(self, rows: Tensor, strength: float) -> None:
        """Shrink the axes along which rows vary most. They tell places apart more than classes."""
        variances, axes = torch.linalg.eigh((rows.T @ rows).cpu())  # MPS has no eigh
        kept = slice(-WHITENED_AXES, None)
        excess = strength * (variances[kept] / variances.mean().clamp(min=1e-12)).clamp(min=0)
        self.axes = axes[:, kept].T.contiguous().to(rows.device)
        self.shrinkage = (1 - ((1 + excess[0]) / (1 + excess)).sqrt()).to(rows.device)

    def _whitened(self, vectors: Tensor) -> Tensor:
        return normalize(vectors - (vectors @ self.axes.T * self.shrinkage) @ self.axes, dim=-1, eps=1e-6)

    def _centred(self, prompts: Tensor) -> Tensor:
        return normalize(prompts - self.text_centre, dim=-1)

    def follow(self, mean: Tensor, rows: int) -> None:
        """Move the centre towards the mean of the searched footage, as far as its content cannot explain.

        A class that lasts throughout moves the mean too, and so does chance where there is little footage.
        """
        distance, explained = mean - self.centre, self.variation[0] + 2 * self.variation[1] / rows
        self.shift = distance * (1 - explained / distance.square().sum().clamp(min=1e-12)).clamp(min=0)

    def guesses(self, prompts: Tensor) -> tuple[Tensor, Tensor]:
        """Each class's mean as the other classes predict it, (C, D), and which training class it is, (C, K).

        Kernel ridge regression corrects a prompt by how the like prompts missed their classes' means: what
        "red square" and "blue circle" taught carries over to "red circle". A training class gets the
        closed-form estimate that leaves it out, so it can stand in for an unseen one.
        """
        known, asked, means = (
            self._centred(self.prompts),
            self._centred(prompts),
            self.sums / self.counts[:, None],
        )
        # Never zero, so that a prompt still counts where one class's mean is the centre itself.
        length = (known * means).sum(dim=-1).mean().clamp(min=1e-3)
        kernel = known @ known.T + SHARED_VARIANCE + RIDGE * torch.eye(len(known), device=known.device)
        inverse = torch.linalg.inv_ex(kernel).inverse  # the ridge makes it regular; a check would stall a GPU
        weights = inverse @ (means - length * known)  # (K, D)
        unseen = length * asked + (asked @ known.T + SHARED_VARIANCE) @ weights
        left_out = means - weights / inverse.diagonal()[:, None]
        closeness, nearest = (prompts @ self.prompts.T).max(dim=1)
        is_seen = (closeness >= SAME_PROMPT)[:, None]
        return torch.where(is_seen, left_out[nearest], unseen), one_hot(nearest, len(known)).float() * is_seen

    def forward(self, rows: Tensor, prompts: Tensor, training: TrainingView | None) -> ClassCurves:
        """Compare (B, T, D) rows with the classes of (C, D) prompts."""
        rows = rows - self.centre - (0 if training else self.shift)
        guesses, matches = self.guesses(prompts)
        directions, sums, counts = self._whitened(rows), matches @ self.sums, matches @ self.counts
        learnt = directions @ self._whitened(sums).T
        is_known = (counts > 0).expand(len(rows), -1)
        if training:
            own, held, held_out = training
            columns = held[:, None].expand(-1, rows.shape[1], -1)
            others = self._whitened(sums[held] - own.gather(2, columns).mT @ rows)
            learnt = learnt.scatter(2, columns, directions @ others.mT)
            is_known = (counts > own.sum(dim=1)) & ~held_out
        learnt = torch.where(is_known[:, None], learnt, directions @ self._whitened(guesses).T)
        cosines = torch.stack([directions @ self._whitened(self._centred(prompts)).T, learnt], dim=-1)
        frequency = matches @ (self.counts.log() - self.counts.log().mean())
        return ClassCurves(directions, cosines / self.spreads, is_known, frequency)


def _take_saved_shapes(module: nn.Module, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """Size the buffers as they were saved, since only that tells how many classes training had."""
    for name, buffer in module.named_buffers():
        if prefix + name in state:
            setattr(module, name, buffer.new_empty(state[prefix + name].shape))
