"""Synthetic examples for both tasks' models, and short ways to batch and train on them."""

import numpy as np
import torch
from PIL import Image

from momentgraph.extractors.base import Sound
from momentgraph.metrics.events import score_overlapping, summarise
from momentgraph.models.base import build_model
from momentgraph.tasks import synthetic
from momentgraph.training.loop import fit

WIDTH, WORDS, WIDTHS = synthetic.WIDTH, synthetic.WORDS, synthetic.synthetic_widths()
clips, queries, unit = synthetic.synthetic_clips, synthetic.synthetic_queries, synthetic.unit


def randomise(model, scale=0.3):
    """Every parameter, since norms of one and biases of zero hide mistakes."""
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(scale * torch.randn_like(parameter))
    return model.eval()


def class_ids(scores):
    """(T, C) scores or flags as one id for each segment, with C for background."""
    is_present = np.asarray(scores) > 0
    assert is_present.sum(axis=1).max() <= 1
    return np.where(is_present.any(axis=1), is_present.argmax(axis=1), is_present.shape[1])


def event_avg(model, examples):
    predicted, true = [scores > 0 for scores in model.predict(examples)], [clip.targets for clip in examples]
    return summarise(score_overlapping(predicted, true))["avg"]


def batch_of(model, examples):
    return model.loader(examples).collate(examples)


def calibrated(settings, examples, seed=0, device="cpu"):
    model = build_model(settings, WIDTHS, seed).to(device)
    model.calibrate(model.loader(examples))
    return model


def trained(settings, examples, validate=None, seed=0, device="cpu"):
    """Without `validate`, which is given the model, the last epoch is kept."""
    model, epochs = calibrated(settings, examples, seed, device), iter(range(settings.epochs))
    fit(model, model.loader(examples), lambda: validate(model) if validate else next(epochs), seed)
    return model


def raw_rows(tower, count):
    """Noise of the kind that a tower reads."""
    random = np.random.default_rng(1)
    if isinstance(tower.reads, Sound):
        return list(0.1 * random.standard_normal((count, tower.reads.rate), np.float32))
    blots = random.integers(256, size=(count, 6, 8, 3), dtype=np.uint8)
    return [[Image.fromarray(blot).resize((320, 240))] * tower.reads.count for blot in blots]
