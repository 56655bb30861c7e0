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
SPREAD_ROWS = 5000


class ClassCurves(NamedTuple):
    directions: Tensor  # (B, T, D): the centred segments, as unit vectors
    cosines: Tensor  # (B, T, C, 2): to the prompt and to the learnt vector, in training's deviations
    is_known: Tensor  # (B, C): whether the learnt vector is the class's own mean


class ClassVectors(nn.Module):
    """Gives each class's similarity curves. Having no gradients, it cannot unlearn the unseen classes."""

    centre: Tensor
    text_centre: Tensor
    spreads: Tensor
    prompts: Tensor
    sums: Tensor
    counts: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        shapes = {"centre": [width], "text_centre": [width], "spreads": [2]}
        for name, shape in (shapes | {"prompts": [0, width], "sums": [0, width], "counts": [0]}).items():
            self.register_buffer(name, torch.zeros(shape))
        self.register_load_state_dict_pre_hook(_take_saved_shapes)

    def calibrate(
        self, clips: Iterable[tuple[Tensor, Tensor]], lengths: Sequence[int], prompts: Tensor
    ) -> None:
        """Fit to each clip's (T, D) rows, (T, C) labels and T, and the prompts with background last."""
        sums, counts, sample = torch.zeros_like(prompts), prompts.new_zeros(len(prompts)), []
        stride, passed = sum(len(range(t)[_sampled(t)]) for t in lengths) // SPREAD_ROWS + 1, 0
        for rows, labels in clips:
            members = pad(labels, (0, 1), value=1)  # the last column counts every row
            sums, counts = sums.addmm_(members.T, rows), counts + members.sum(dim=0)
            candidates = rows[_sampled(len(rows))]
            sample.append(candidates[-passed % stride :: stride].clone())  # a view would keep the whole clip
            passed += len(candidates)
        # Most of every vector is the gap between its modality and text, which favours some prompts always.
        self.centre, self.text_centre = sums[-1] / counts[-1], prompts.mean(dim=0)
        shown = counts[:-1].nonzero()[:, 0]
        self.prompts, self.counts = prompts[shown], counts[shown]
        self.sums = sums[shown] - self.counts[:, None] * self.centre
        directions = normalize(torch.cat(sample) - self.centre, dim=-1)
        vectors = self._centred(self.prompts), normalize(self.sums, dim=-1)
        self.spreads = torch.stack([(directions @ v.T).square().mean().sqrt() for v in vectors]).clamp(
            min=1e-3
        )

    def _centred(self, prompts: Tensor) -> Tensor:
        return normalize(prompts - self.text_centre, dim=-1)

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

    def forward(
        self, rows: Tensor, prompts: Tensor, own: Tensor | None, held_out: Tensor | None
    ) -> ClassCurves:
        """In training, (B, T, C) `own` labels leave each clip out of its classes' means, and the (B, C)
        `held_out` classes are treated as unseen. So the curves look as they will on new clips and classes.
        """
        rows = rows - self.centre
        directions = normalize(rows, dim=-1)
        guesses, matches = self.guesses(prompts)
        sums, counts = (matches @ self.sums)[None], (matches @ self.counts).expand(len(rows), -1)
        if own is not None and held_out is not None:
            sums, counts = sums - own.mT @ rows, (counts - own.sum(dim=1)) * ~held_out
        is_known = counts > 0
        of_means = directions @ sums.mT / sums.norm(dim=-1).clamp(min=1e-6)[:, None]
        learnt = torch.where(is_known[:, None], of_means, directions @ normalize(guesses, dim=-1).T)
        cosines = torch.stack([directions @ self._centred(prompts).T, learnt], dim=-1)
        return ClassCurves(directions, cosines / self.spreads, is_known)


def _sampled(length: int) -> slice:
    return slice(length // 2, None, 10)


def _take_saved_shapes(module: nn.Module, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """How many classes training had is known only from the saved state."""
    for name, buffer in module.named_buffers():
        setattr(module, name, buffer.new_empty(state[prefix + name].shape))
