"""`visa-plus`'s learnt path: what a sentence looks like in any features, fitted in closed form.

Ridge regression maps a sentence's words to how its moment differs from the rest of its video. The product
of that with each segment is linear discriminant analysis, and serves as a text encoder's similarity does.
A training query is answered by a map that was fitted on other videos. So the span head sees curves no better
than those of new queries, and trusts them only as far as they deserve.

Shapes: B queries, T segments, N training queries, D the streams' width, E the sentences', F folds.
"""

from collections.abc import Mapping, Sequence
from typing import cast
from zlib import crc32

import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.common.functional import masked_mean
from momentgraph.models.common.scaling import LEAST_VARIANCE, Principal
from momentgraph.models.visa_plus.curves import Curves, in_video_scores, similarity_curves
from momentgraph.tasks.grounding.batches import QueryBatch, QueryLoader
from momentgraph.utils.devices import to_device

AXES = 256  # of each stream
FOLDS = 10
PENALTIES = (0.1, 1.0, 10.0, 100.0)  # the one that predicts the held-out folds best is taken
SHRINKAGE = 4.0  # mean variances that are added to each direction's before whitening


class JoinedAxes(nn.ModuleList):
    """Joins the principal axes of several inputs, with equal weights and a total variance of 1."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(Principal(width, AXES) for width in widths)
        self.width = sum(min(width, AXES) for width in widths)

    def fit(self, rows: Sequence[Sequence[Tensor]]) -> None:
        """Fit to batches that hold each input's rows."""
        for axes, own in zip(self, zip(*rows, strict=True), strict=True):
            cast(Principal, axes).fit(torch.cat(own).cpu().numpy())

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        parts = [axes(own) for axes, own in zip(self, inputs, strict=True)]
        return torch.cat([part * (len(parts) * part.shape[-1]) ** -0.5 for part in parts], dim=-1)


class Appearance(nn.Module):
    whitening: Tensor  # (D, D)
    weights: Tensor  # (E + 1, D); the last row is what all moments share
    held_out: Tensor  # (F, E + 1, D), each fitted without one fold

    def __init__(self, streams: Sequence[str], widths: Mapping[str, int], has_text: bool) -> None:
        super().__init__()
        self.streams, self.text_inputs = streams, ("words", "sentence") if has_text else ("words",)
        self.stream_axes = JoinedAxes([widths[name] for name in streams])
        self.text_axes = JoinedAxes([widths[name] for name in self.text_inputs])
        self.register_buffer("whitening", torch.eye(self.stream_axes.width))
        self.register_buffer("weights", torch.zeros(self.text_axes.width + 1, self.stream_axes.width))
        self.register_buffer("held_out", self.weights.expand(FOLDS, -1, -1), persistent=False)

    def fit(self, training: QueryLoader, sample: Sequence[QueryBatch]) -> None:
        self.stream_axes.fit([[own.streams[name][own.mask] for name in self.streams] for own in sample])
        self.text_axes.fit([self._texts(batch) for batch in training.reading(*self.text_inputs)])
        scatter, rows = torch.zeros_like(self.whitening), []
        for batch in training:
            (frames, sentences), mask = self.reduce(batch), batch.mask
            varying = frames - masked_mean(frames, mask)[:, None]
            scatter += varying[mask].T @ varying[mask]
            contrasts = masked_mean(varying * in_video_scores(batch.inside, mask)[..., None], mask)
            rows.append((functional.pad(sentences, (0, 1), value=1), contrasts, _folds(batch)))
        inputs, contrasts, folds = (torch.cat(own).cpu().double() for own in zip(*rows, strict=True))
        variances, axes = torch.linalg.eigh(scatter.cpu().double())
        whitening = axes * (variances / variances.mean().clamp(min=LEAST_VARIANCE) + SHRINKAGE).rsqrt()
        weights, held_out = cross_validated_ridge(inputs, contrasts @ whitening, folds)
        self.whitening.copy_(whitening)
        self.weights.copy_(weights)
        self.held_out = held_out.to(self.weights)

    def reduce(self, batch: QueryBatch) -> tuple[Tensor, Tensor]:
        """The (B, T, D) segments and the (B, E) sentences. The last axes are those that vary most."""
        return self.stream_axes([batch.streams[n] for n in self.streams]), self.text_axes(self._texts(batch))

    def forward(self, batch: QueryBatch, frames: Tensor, sentences: Tensor, is_trained_on: bool) -> Curves:
        """The curves of a batch, from what `reduce` gave."""
        weights = self.held_out[_folds(batch)] if is_trained_on else self.weights[None]
        usual = weights[:, -1]
        looks = (sentences[:, None] @ weights[:, :-1])[:, 0] + usual
        scale = looks.norm(dim=1, keepdim=True).clamp(min=LEAST_VARIANCE)
        frames = functional.normalize(frames @ self.whitening, dim=-1) * batch.mask[..., None]
        return similarity_curves(frames, looks / scale, batch.mask, torch.zeros_like(usual[0]), usual / scale)

    def _texts(self, batch: QueryBatch) -> list[Tensor]:
        words = functional.normalize(batch.words.states, dim=-1).sum(dim=1)
        return [words, batch.sentence][: len(self.text_inputs)]


def _folds(batch: QueryBatch) -> Tensor:
    folds = [crc32(name.encode(errors="replace")) % FOLDS for name in batch.video_names]
    return to_device(torch.tensor(folds), batch.mask.device)


def cross_validated_ridge(inputs: Tensor, targets: Tensor, folds: Tensor) -> tuple[Tensor, Tensor]:
    """The (E, D) weights from (N, E) inputs to (N, D) targets, and the (F, E, D) ones without each fold."""
    parts = [(inputs[folds == fold], targets[folds == fold]) for fold in range(FOLDS)]
    grams, products = torch.stack([x.T @ x for x, _ in parts]), torch.stack([x.T @ y for x, y in parts])
    if len(folds.unique()) == 1:  # a single video leaves nothing else to learn from
        grams, products = 0 * grams, 0 * products
    gram, product, identity = inputs.T @ inputs, inputs.T @ targets, torch.eye(inputs.shape[1])

    def held_out(penalty: float) -> Tensor:
        return torch.linalg.solve(gram - grams + penalty * identity, product - products)

    def error(penalty: float) -> float:
        pairs = zip(parts, held_out(penalty), strict=True)
        return sum(float((x @ weights - y).square().sum()) for (x, y), weights in pairs)

    best = min(PENALTIES, key=error)
    return torch.linalg.solve(gram + best * identity, product), held_out(best)
