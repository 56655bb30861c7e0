"""Synthetic examples of both tasks, small enough to check a model in seconds."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.settings import LABEL_ROLES
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import Frame, Parse
from momentgraph.tasks.base import Footage
from momentgraph.tasks.events.examples import ClipExample, Prompts
from momentgraph.tasks.grounding.examples import Lexicon, QueryExample
from momentgraph.utils.intervals import time_grid

WIDTH = 16
WORDS = [f"word{number}" for number in range(12)]


def synthetic_widths(streams: Iterable[str] = ()) -> dict[str, int]:
    return dict.fromkeys(["audio", "visual", "words", "sentence", *streams], WIDTH) | dict.fromkeys(
        LABEL_ROLES, len(WORDS)
    )


def unit(vectors: NDArray) -> NDArray[np.float32]:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def synthetic_clips(
    lengths: Sequence[int], seed: int = 0, classes: int = 4, streams: Sequence[str] = (), noise: float = 0.12
) -> list[ClipExample]:
    """Clips that begin with one event. In every stream, a segment lies near its class's prompt."""
    random, names = np.random.default_rng(seed), list(dict.fromkeys(["audio", "visual", *streams]))
    text = unit(np.random.default_rng(0).normal(size=(2 * classes + 1, WIDTH)))
    prompts, examples = Prompts(dict.fromkeys(names, text[: classes + 1]), text[classes + 1 :]), []
    for length in lengths:
        targets = np.where(
            np.arange(length) < random.integers(1, length + 1), random.integers(classes), classes
        )
        rows = unit(text[targets] + noise * random.normal(size=(len(names), length, WIDTH)))
        examples.append(
            ClipExample(dict(zip(names, rows, strict=True)), prompts, targets[:, None] == np.arange(classes))
        )
    return examples


def synthetic_queries(
    durations: Sequence[float], seed: int = 0, streams: Sequence[str] = (), noise: float = 0.1
) -> list[QueryExample]:
    """Queries whose span covers 30% of the video. Inside it, every stream lies near the subject's word."""
    random, vectors = (
        np.random.default_rng(seed),
        unit(np.random.default_rng(0).normal(size=(len(WORDS), WIDTH))),
    )
    lexicon, examples = Lexicon(TextTable(WORDS, vectors), dict.fromkeys(LABEL_ROLES, WORDS)), []
    for duration in durations:
        times, (subject, other, verb) = time_grid(duration, 1.0), random.permutation(len(WORDS))[:3]
        start = float(random.integers(int(duration * 0.7) + 1))
        span = (start, start + 0.3 * duration)
        shown = np.where((times.mean(axis=1) > span[0]) & (times.mean(axis=1) < span[1]), subject, other)
        scores = np.tile(np.array([0.6, 0.3], np.float32), (len(times), 1))
        labels = Stream(times, scores, np.column_stack([shown, np.full(len(times), verb)]).astype(np.int32))
        rows = Stream(times, unit(vectors[shown] + noise * random.normal(size=(len(times), WIDTH))))
        stores = {name: {"v": rows} for name in ("visual", *streams)} | {
            role: {"v": labels} for role in LABEL_ROLES
        }
        arguments = tuple((WORDS[subject],) * words for words in range(1, random.integers(2, 5)))
        frames = tuple(Frame((WORDS[verb],) * words, arguments) for words in range(1, random.integers(2, 5)))
        parse = Parse((WORDS[subject], WORDS[verb]), frames)
        examples.append(
            QueryExample(Footage("v", duration, stores), parse, lexicon, vectors[subject], (span,))
        )
    return examples
