"""Simulated features for OV-AVEBench's real labels and splits. docs/events.md states the model.

A row is the direction of: the modality's gap + strength x class + the video's noise + the second's noise.
Nothing here comes from a real video, so scores on it rank methods under these assumptions and no more.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.ov_avebench import CLIP_SECONDS, LABELS, META
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import StreamStore, write_store
from momentgraph.features.stream import Stream, TextTable
from momentgraph.pipeline.presets import presets
from momentgraph.splits.records import Splits
from momentgraph.tasks.events.examples import class_names, prompt_texts, segment_targets
from momentgraph.tasks.events.task import EventTask
from momentgraph.utils.intervals import time_grid

WIDTH = 1024
ROLES = ("audio", "visual")
TIMES = time_grid(CLIP_SECONDS, 1.0)


@dataclass(frozen=True)
class World:
    """Lengths are relative to a class's meaning, which is a unit vector."""

    seed: int = 0
    meaning_width: int = 96  # of the subspace that all meanings share
    family_size: int = 4
    kinship: float = 0.5  # the cosine of two classes of one family
    gap: float = 3.35  # what all vectors of one modality have in common
    misalignment: float = 0.6  # how far a class's sound, picture and prompt each lie from its meaning
    video_noise: float = 1.55  # lasts the whole video
    second_noise: float = 2.7
    persistence: float = 0.4  # the correlation of one second's noise with the next's
    strength_spread: float = 0.35  # the deviation of a video's log strength, in each modality
    only_seen: float = 0.4  # the share of background runs
    only_heard: float = 0.25
    trace: float = 0.6  # an absent class keeps up to this share of its strength
    distractors: float = 0.5  # how often another class takes an absent one's place


WORLDS = {
    # Set so that the two baselines score about as they do on the real benchmark.
    "calibrated": World(),
    # Little gap to remove, and much noise that no average over time removes.
    "noisy-videos": World(seed=1, gap=1.5, video_noise=2.5, second_noise=2.5, persistence=0.6),
    # Classes that are hard to tell apart, with cleaner seconds and more misleading backgrounds.
    "crowded": World(
        seed=2,
        meaning_width=48,
        kinship=0.7,
        gap=2.0,
        misalignment=0.8,
        second_noise=1.5,
        trace=0.8,
        distractors=0.8,
    ),
}


def shared_data():
    return Path(
        os.environ.get("MOMENTGRAPH_TEST_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data"
    )


def annotations():
    """The real ones: from the folder of test data if it is there, or else downloaded."""
    folder = shared_data() / "annotations" / "ov_avebench"
    pinned = {file.name: file for file in presets()["ov-avebench"].annotations}
    paths = (pinned[n].verify(folder / n) if folder.exists() else pinned[n].fetch() for n in (META, LABELS))
    return read_annotations(list(paths), "events").require()


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


class Space:
    """Where the classes lie, in each modality."""

    def __init__(self, world, class_count):
        self.world, self.random = world, np.random.default_rng(world.seed)
        self.basis = np.linalg.qr(self.random.normal(size=(WIDTH, world.meaning_width)))[0].T.astype(
            np.float32
        )
        families = self.random.permutation(class_count) // world.family_size
        meanings = unit(
            world.kinship**0.5 * self.noise(families.max() + 1, meaningful=1)[families]
            + (1 - world.kinship) ** 0.5 * self.noise(class_count, meaningful=1)
        )
        modalities = (*ROLES, "text")
        self.gaps = {name: world.gap * self.noise(1)[0] for name in modalities}
        self.classes = {name: meanings + world.misalignment * self.noise(class_count) for name in modalities}

    def noise(self, *shape, meaningful=0.5):
        """Of about unit length. The `meaningful` share of its energy lies among the meanings."""
        inner, outer = (
            self.random.standard_normal((*shape, width), np.float32) * (share / width) ** 0.5
            for width, share in ((len(self.basis), meaningful), (WIDTH, 1 - meaningful))
        )
        return inner @ self.basis + outer

    def prompts(self):
        """In the order of `prompt_texts`. "other" means nothing in particular."""
        names = self.classes["text"]
        vectors = [names, self.noise(1), names + 0.3 * self.noise(1)]
        return unit(self.gaps["text"] + np.concatenate(vectors))

    def clip(self, label, in_event):
        """Each role's (T, D) rows. Each run of background is only seen, only heard, or neither."""
        world, random = self.world, self.random
        runs = np.cumsum(np.diff(in_event, prepend=in_event[0]))  # (T,)
        kinds = random.random(runs[-1] + 1)[runs]
        shows = {"visual": kinds < world.only_seen, "audio": kinds > 1 - world.only_heard}
        return {role: self._rows(role, label, in_event | shows[role], runs) for role in ROLES}

    def _rows(self, role, label, is_present, runs):
        world, random, classes, count = self.world, self.random, self.classes[role], runs[-1] + 1
        own = np.where(is_present, 1, random.uniform(0, world.trace, count)[runs])
        other = ~is_present & (random.random(count) < world.distractors)[runs]
        content = (
            own[:, None] * classes[label]
            + other[:, None] * classes[random.integers(len(classes), size=count)][runs]
        )
        return self._observed(role, content)

    def showing(self, targets):
        """Each role's rows for (T, C) flags, which may hold several classes at once."""
        return {role: self._observed(role, targets @ self.classes[role]) for role in ROLES}

    def _observed(self, role, content):
        world, random, drift = self.world, self.random, self.noise(len(content))
        for second in range(1, len(content)):
            drift[second] = (
                world.persistence * drift[second - 1] + (1 - world.persistence**2) ** 0.5 * drift[second]
            )
        noise = world.video_noise * self.noise(1) + world.second_noise * drift
        return unit(self.gaps[role] + random.lognormal(0, world.strength_spread) * content + noise)


def simulated_task(world, dataset, folder):
    """Write the features as stores in `folder`, and open them as the train stage does."""
    classes = class_names(dataset.clips)
    space = Space(world, len(classes))
    text = TextTable(prompt_texts(classes), space.prompts())
    rows = {
        clip.id: space.clip(
            classes.index(clip.labels[0]), segment_targets(clip.events, TIMES, classes).any(axis=1)
        )
        for clip in dataset.clips
    }
    identity = Identity("simulated", 1, repr(world), {"step_seconds": 1.0}, "simulated")
    for role in ROLES:
        write_store(
            folder / role, role, identity, ((v, Stream(TIMES, own[role])) for v, own in rows.items()), {}
        )
    members = {
        name: tuple(c.id for c in dataset.clips if c.split == name) for name in ("train", "val", "test")
    }
    stores = {role: StreamStore(folder / role) for role in ROLES}
    return EventTask(dataset, Splits("published", members), stores, dict.fromkeys(ROLES, text))
