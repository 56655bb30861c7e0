"""Simulated examples for both tasks' models."""

import numpy as np
import torch
from PIL import Image

from momentgraph.extractors.base import Sound
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import Frame, Parse
from momentgraph.models.base import build_model
from momentgraph.tasks.events.examples import ClipExample, Prompts
from momentgraph.tasks.grounding.examples import Footage, Lexicon, QueryExample
from momentgraph.training.loop import fit
from momentgraph.utils.intervals import time_grid

WIDTH = 16
WORDS = [f"word{number}" for number in range(12)]
WIDTHS = {"audio": WIDTH, "visual": WIDTH, "words": WIDTH, "actions": len(WORDS), "objects": len(WORDS)}


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def randomise(model, scale=0.3):
    """Every parameter, since norms of one and biases of zero hide mistakes."""
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(scale * torch.randn_like(parameter))
    return model.eval()


def clips(lengths, seed=0, classes=4):
    """Each segment's sound and picture lie near its class's prompt."""
    random = np.random.default_rng(seed)
    text = unit(np.random.default_rng(0).normal(size=(2 * classes + 1, WIDTH)))
    prompts = Prompts(text[: classes + 1], text[: classes + 1], text[classes + 1 :])
    examples = []
    for length in lengths:
        targets = np.where(
            np.arange(length) < random.integers(1, length + 1), random.integers(classes), classes
        )
        audio, visual = unit(text[targets] + 0.12 * random.normal(size=(2, length, WIDTH)))
        examples.append(ClipExample(audio, visual, prompts, targets))
    return examples


def queries(durations, seed=0):
    """The frames inside a query's span lie near its first argument's word."""
    random = np.random.default_rng(seed)
    vectors = unit(np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)))
    lexicon = Lexicon(TextTable(WORDS, vectors), {"actions": WORDS, "objects": WORDS})
    examples = []
    for duration in durations:
        times, (subject, other, verb) = time_grid(duration, 1.0), random.permutation(len(WORDS))[:3]
        start = float(random.integers(int(duration * 0.7) + 1))
        span = (start, start + 0.3 * duration)
        shown = np.where((times.mean(axis=1) > span[0]) & (times.mean(axis=1) < span[1]), subject, other)
        scores = np.tile(np.float32([0.6, 0.3]), (len(times), 1))
        labels = Stream(times, scores, np.column_stack([shown, np.full(len(times), verb)]).astype(np.int32))
        visual = Stream(times, unit(vectors[shown] + 0.1 * random.normal(size=(len(times), WIDTH))))
        stores = {"visual": {"v": visual}, "actions": {"v": labels}, "objects": {"v": labels}}
        arguments = tuple((WORDS[subject],) * words for words in range(1, random.integers(2, 5)))
        frames = [Frame((WORDS[verb],) * words, arguments) for words in range(1, random.integers(2, 5))]
        parse = Parse((WORDS[subject], WORDS[verb]), tuple(frames))
        examples.append(
            QueryExample(Footage("v", duration, stores), parse, lexicon, vectors[subject], (span,))
        )
    return examples


def trained(settings, examples, validate=None, seed=0, device="cpu"):
    """Without `validate`, the last epoch is kept."""
    model, epochs = build_model(settings, WIDTHS, seed).to(device), iter(range(settings.epochs))
    model.calibrate(examples)
    fit(model, settings, examples, validate or (lambda _: next(epochs)), seed)
    return model


def raw_rows(tower, count):
    """Noise of the kind that a tower reads."""
    random = np.random.default_rng(1)
    if isinstance(tower.reads, Sound):
        return list(0.1 * random.standard_normal((count, tower.reads.rate), np.float32))
    blots = random.integers(256, size=(count, 6, 8, 3), dtype=np.uint8)
    return [[Image.fromarray(blot).resize((320, 240))] * tower.reads.count for blot in blots]
