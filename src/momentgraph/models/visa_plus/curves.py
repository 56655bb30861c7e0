"""What a pretrained encoder alone says of each segment: its likeness to the sentence and to the others.

No curve knows a word or a thing, so what is learnt from them carries over to novel ones.
Shapes: B queries, T segments, D the encoder's width.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from momentgraph.models.common.functional import masked_mean, masked_softmax

LAGS = (1, 2, 3)
CURVES = 9 + 2 * len(LAGS)
RELATIVE, ABSOLUTE, CENTRED = range(3)  # the first three curves
AFFINITY_SHARPNESS, FEEDBACK_SHARPNESS = 5.0, 2.0


class Curves(NamedTuple):
    values: Tensor  # (B, T, CURVES)
    affinity: Tensor  # (B, T, T) the segments' cosines, once the video's mean is taken off


def in_video_scores(curve: Tensor, mask: Tensor) -> Tensor:
    """(B, T) in deviations from each video's own mean; zero on padding and where the curve is flat."""
    centred = (curve - masked_mean(curve, mask)[:, None]) * mask
    return centred * (masked_mean(centred.square(), mask)[:, None] + 1e-8).rsqrt()


def similarity_curves(
    frames: Tensor, sentences: Tensor, mask: Tensor, mean_frame: Tensor, mean_sentence: Tensor
) -> Curves:
    """From (B, T, D) frames and (B, D) sentences in one space, and the training split's mean of each."""
    gram = frames @ frames.mT  # every cosine below follows from it, without another pass over (B, T, D)
    directions = [sentences, functional.normalize(sentences - mean_sentence), mean_frame.expand_as(sentences)]
    absolute, along, with_mean = (torch.stack(directions, dim=1) @ frames.mT).unbind(dim=1)
    # Some frames resemble every sentence and some sentences every frame; centring takes both out.
    lengths = _root(gram.diagonal(0, 1, 2) - 2 * with_mean + mean_frame @ mean_frame)
    centred = (along - (directions[1] @ mean_frame)[:, None]) / lengths
    relative = in_video_scores(in_video_scores(absolute, mask) + in_video_scores(centred, mask), mask)
    typical = masked_mean(gram, mask)
    affinity = _centred_cosines(gram, typical, mask)
    of_similar = masked_softmax(AFFINITY_SHARPNESS * affinity, mask[:, None]) @ relative[..., None]
    like_the_best = affinity @ masked_softmax(FEEDBACK_SHARPNESS * relative, mask)[..., None]
    curves = [
        relative,
        absolute,
        centred,
        absolute - torch.where(mask, absolute, -torch.inf).amax(dim=1, keepdim=True),
        *(in_video_scores(curve, mask) for curve in (of_similar[..., 0], like_the_best[..., 0], typical)),
        *_with_neighbours(gram, 1),
        *(curve for lag in LAGS for curve in _with_neighbours(affinity, lag)),
    ]
    return Curves(torch.stack(curves, dim=-1), affinity)


def _centred_cosines(gram: Tensor, row_means: Tensor, mask: Tensor) -> Tensor:
    """(f_i - m) . (f_j - m) = f_i . f_j - f_i . m - f_j . m + m . m, over both lengths."""
    products = gram - row_means[:, :, None] - row_means[:, None] + masked_mean(row_means, mask)[:, None, None]
    scales = mask / _root(products.diagonal(0, 1, 2))
    return products * scales[:, :, None] * scales[:, None]


def _root(squares: Tensor) -> Tensor:
    # The floor keeps rounding noise in a still video from becoming a direction.
    return squares.clamp(min=1e-3).sqrt()


def _with_neighbours(products: Tensor, lag: int) -> tuple[Tensor, Tensor]:
    """(B, T) each segment's product with the one `lag` later, and earlier; zero if none. A cut is a dip."""
    pairs = products.diagonal(lag, 1, 2)
    missing = products.shape[1] - pairs.shape[1]
    return functional.pad(pairs, (0, missing)), functional.pad(pairs, (missing, 0))
