from dataclasses import replace

import numpy as np
import torch

from momentgraph.models.baselines.settings import CentredSettings, TrainingFreeSettings
from momentgraph.models.common.functional import smoothed
from support.examples import calibrated, clips, event_avg


def test_smoothing_is_a_gaussian_mean_over_a_clips_own_segments():
    curves, mask = torch.randn(1, 8, 2, generator=torch.manual_seed(0)), torch.arange(8)[None] < 5
    weights = (-((torch.arange(5)[:, None] - torch.arange(5)) ** 2) / 8).softmax(dim=1)
    torch.testing.assert_close(smoothed(curves, mask, 2)[0, :5], weights @ curves[0, :5])


def test_a_gap_between_features_and_text_changes_nothing():
    plain = clips([40] * 30, classes=8)
    gap = 2 * plain[0].prompts.by_stream["audio"][0]
    moved = [replace(clip, streams={n: rows + gap for n, rows in clip.streams.items()}) for clip in plain]
    model = calibrated(CentredSettings(), moved)
    model.conclude(model.loader(moved))
    assert event_avg(model, moved) == event_avg(model, plain) > 85
    assert event_avg(calibrated(TrainingFreeSettings(), moved), moved) < 30


def test_it_answers_several_classes_only_if_the_labels_overlap():
    pairs = zip(clips([30] * 20, classes=8), clips([30] * 20, seed=1, classes=8), strict=True)
    mixed = [
        replace(a, streams={n: a.streams[n] + b.streams[n] for n in a.streams}, targets=a.targets | b.targets)
        for a, b in pairs
    ]
    for training, most in ((mixed, 2), (clips([30], classes=8), 1)):
        found = np.concatenate(calibrated(CentredSettings(), training).predict(mixed)) > 0
        assert min(found.sum(axis=1).max(), 2) == most
