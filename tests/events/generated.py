"""Seeded events that overlap, and a model's noisy scores for them."""

import numpy as np

from momentgraph.datasets.records import Clip, Event
from momentgraph.tasks.events.examples import scored_segments, segment_targets
from momentgraph.tasks.events.scoring import AnsweredClip

CLASSES = ["a", "b", "c", "d"]


def answered_clips(seed, count=40):
    """Ten-second clips. Every second one has its events on whole seconds, so that ties in IoU occur."""
    random, times, clips = np.random.default_rng(seed), scored_segments(10, 1), []
    for number in range(count):
        spans = np.sort(random.uniform(0, 10, (random.integers(5), 2))).round(number % 2).tolist()
        events = [Event(CLASSES[random.integers(4)], (start, end)) for start, end in spans if start < end]
        targets = segment_targets(events, times, CLASSES)
        scores = random.normal(2.0 * targets - 1, random.choice([0.1, 0.9]))
        clip = Clip(str(number), tuple(sorted({event.label for event in events})), tuple(events))
        clips.append(AnsweredClip(clip, times, targets, scores))
    return clips
