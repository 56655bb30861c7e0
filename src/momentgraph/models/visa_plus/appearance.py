"""`visa-plus`'s learnt path: what a sentence's moment is like in any features, fitted in closed form.

Ridge regression maps a sentence's words to how its moment differs from the rest of its video: in what it
shows, in how that changes, and in where it lies. The product of each with the segments is linear discriminant
analysis, and the first serves as a text encoder's similarity does.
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

from momentgraph.models.common.functional import masked_mean, offsets
from momentgraph.models.common.scaling import LEAST_VARIANCE, Principal
from momentgraph.models.visa_plus.curves import CURVES, Curves, in_video_scores, similarity_curves
from momentgraph.tasks.grounding.batches import QueryBatch, QueryLoader
from momentgraph.utils.devices import to_device

LEARNT_CURVES = CURVES + 2  # then the change and the place
STREAM_AXES, TEXT_AXES = 256, 128  # of each stream, and of each part of a sentence
FOLDS = 10
PENALTIES = (0.1, 1.0, 10.0, 100.0)  # the one that predicts the held-out folds best is taken
SHRINKAGE = 4.0  # mean variances that are added to each direction's before whitening
CHANGE_SEGMENTS = 5  # over which a neighbour's weight in the change falls to zero
PLACE_WAVES = 8


class JoinedAxes(nn.ModuleList):
    """Joins the principal axes of several inputs, with equal weights and a total variance of 1."""

    def __init__(self, widths: Sequence[int], most: int) -> None:
        super().__init__(Principal(width, most) for width in widths)
        self.width = sum(min(width, most) for width in widths)

    def fit(self, rows: Sequence[Sequence[Tensor]]) -> None:
        """Fit to batches that hold each input's rows."""
        for axes, own in zip(self, zip(*rows, strict=True), strict=True):
            cast(Principal, axes).fit(torch.cat(own).cpu().numpy())

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        parts = [axes(own) for axes, own in zip(self, inputs, strict=True)]
        return torch.cat([part * (len(parts) * part.shape[-1]) ** -0.5 for part in parts], dim=-1)


class Appearance(nn.Module):
    whitening: Tensor  # (D, D)
    weights: Tensor  # (E + 1, 2 D + PLACE_WAVES); the last row is what all moments share
    held_out: Tensor  # F such maps, each fitted without one fold

    def __init__(
        self, streams: Sequence[str], widths: Mapping[str, int], has_text: bool, place: bool
    ) -> None:
        super().__init__()
        self.streams, self.has_text, self.reads_place = streams, has_text, place
        self.stream_axes = JoinedAxes([widths[name] for name in streams], STREAM_AXES)
        self.text_axes = JoinedAxes([widths["sentence"]] * has_text + [widths["words"]] * 3, TEXT_AXES)
        self.sizes = [self.stream_axes.width, self.stream_axes.width, PLACE_WAVES]
        self.register_buffer("whitening", torch.eye(self.stream_axes.width))
        self.register_buffer("weights", torch.zeros(self.text_axes.width + 1, sum(self.sizes)))
        self.register_buffer("held_out", self.weights.expand(FOLDS, -1, -1), persistent=False)

    def fit(self, training: QueryLoader, sample: Sequence[QueryBatch]) -> None:
        self.stream_axes.fit([[own.streams[name][own.mask] for name in self.streams] for own in sample])
        self.text_axes.fit([self._texts(batch) for batch in training.reading("words", "sentence")])
        scatter, rows = torch.zeros_like(self.whitening), []
        for batch in training:
            (frames, sentences), mask = self.reduce(batch), batch.mask
            varying = frames - masked_mean(frames, mask)[:, None]
            scatter += varying[mask].T @ varying[mask]
            moment = (in_video_scores(batch.inside, mask) / mask.sum(dim=1, keepdim=True))[:, None]
            contrasts = moment @ varying, moment @ changes(mask) @ varying, moment @ self._places(mask)
            with_bias = functional.pad(sentences, (0, 1), value=1)
            rows.append((with_bias, *(own[:, 0] for own in contrasts), _folds(batch)))
        inputs, shown, changed, placed, folds = (
            torch.cat(own).cpu().double() for own in zip(*rows, strict=True)
        )
        variances, axes = torch.linalg.eigh(scatter.cpu().double())
        whitening = axes * (variances / variances.mean().clamp(min=LEAST_VARIANCE) + SHRINKAGE).rsqrt()
        targets = shown @ whitening, changed @ whitening, placed
        weights, held_out = cross_validated_ridge(inputs, targets, folds)
        self.whitening.copy_(whitening)
        self.weights.copy_(weights)
        self.held_out = held_out.to(self.weights)

    def reduce(self, batch: QueryBatch) -> tuple[Tensor, Tensor]:
        """The (B, T, D) segments and the (B, E) sentences. The last axes are those that vary most."""
        return self.stream_axes([batch.streams[n] for n in self.streams]), self.text_axes(self._texts(batch))

    def forward(self, batch: QueryBatch, frames: Tensor, sentences: Tensor, is_trained_on: bool) -> Curves:
        """The curves of a batch, from what `reduce` gave."""
        maps, mask = (self.held_out if is_trained_on else self.weights[None]), batch.mask
        folds, queries = _folds(batch) * is_trained_on, torch.arange(len(mask), device=mask.device)
        usual = maps[:, -1][folds]
        looks, changed, placed = ((sentences @ maps[:, :-1])[folds, queries] + usual).split(self.sizes, dim=1)
        scale = looks.norm(dim=1, keepdim=True).clamp(min=LEAST_VARIANCE)
        frames = functional.normalize(frames @ self.whitening, dim=-1) * mask[..., None]
        usual_looks, origin = usual[:, : self.sizes[0]] / scale, torch.zeros_like(looks[0])
        values, affinity = similarity_curves(frames, looks / scale, mask, origin, usual_looks)
        others = changes(mask) @ (frames @ changed[..., None]), self._places(mask) @ placed[..., None]
        return Curves(torch.cat([values, *others], dim=-1), affinity)

    def _texts(self, batch: QueryBatch) -> list[Tensor]:
        """Predicates and arguments also come apart, so that what each brings holds in a new pair."""
        levels = batch.predicates.flat(), batch.arguments.flat(), batch.words
        sums = [functional.normalize(level.states, dim=-1).sum(dim=1) for level in levels]
        return [batch.sentence] * self.has_text + sums

    def _places(self, mask: Tensor) -> Tensor:
        """(B, T, PLACE_WAVES): cosines of each segment's place in its video."""
        steps, waves = (torch.arange(size, device=mask.device) for size in (mask.shape[1], PLACE_WAVES))
        shares = (steps + 0.5) / mask.sum(dim=1, keepdim=True)
        return (torch.pi * shares[..., None] * (waves + 1)).cos() * (mask[..., None] & self.reads_place)


def changes(mask: Tensor) -> Tensor:
    """(B, T, T): times a curve, this gives its mean just after each segment less its mean just before."""
    ahead = offsets(mask)
    near = (1 - ahead.abs() / CHANGE_SEGMENTS).clamp(min=0) * mask[:, None]
    after, before = (functional.normalize(near * side, p=1, dim=2) for side in (ahead >= 0, ahead <= 0))
    return (after - before) * mask[..., None]


def _folds(batch: QueryBatch) -> Tensor:
    folds = [crc32(name.encode(errors="replace")) % FOLDS for name in batch.video_names]
    return to_device(torch.tensor(folds), batch.mask.device)


def cross_validated_ridge(inputs: Tensor, targets: Sequence[Tensor], folds: Tensor) -> tuple[Tensor, Tensor]:
    """The (E, D) weights from (N, E) inputs to some (N, ...) targets, and (F, E, D) ones without each fold.

    Each of the targets has its own penalty, and their columns come side by side.
    """
    sizes, joined = [own.shape[1] for own in targets], torch.cat(list(targets), dim=1)
    parts = [(inputs[folds == fold], joined[folds == fold]) for fold in range(FOLDS)]
    grams, products = torch.stack([x.T @ x for x, _ in parts]), torch.stack([x.T @ y for x, y in parts])
    gram, product = grams.sum(dim=0), products.sum(dim=0)
    if len(folds.unique()) == 1:  # a single video leaves nothing else to learn from
        grams, products = 0 * grams, 0 * products
    # In the inputs' eigenvectors, a penalty only divides. The last problem leaves no fold out.
    variances, axes = torch.linalg.eigh(torch.cat([gram - grams, gram[None]]))
    along, penalties = axes.mT @ torch.cat([product - products, product[None]]), inputs.new_tensor(PENALTIES)
    errors = joined.new_zeros(len(PENALTIES), sum(sizes))
    for fold, (x, y) in enumerate(parts):
        predicted = (x @ axes[fold] / (variances[fold] + penalties[:, None, None])) @ along[fold]
        errors += (predicted - y).square().sum(dim=1)
    best = [penalties[own.sum(dim=1).argmin()].expand(own.shape[1]) for own in errors.split(sizes, dim=1)]
    weights = axes @ (along / (variances[..., None] + torch.cat(best)))
    return weights[-1], weights[:-1]
