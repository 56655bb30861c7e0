"""The two generated data sets: a folder of videos and a CSV for each."""

import csv
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from momentgraph.datasets.demo.world import FAMILIAR, HELD_OUT, MOTIONS, THINGS, Scene, Thing, write_video
from momentgraph.datasets.settings import DemoSettings
from momentgraph.datasets.table import ABSENT
from momentgraph.utils.progress import track
from momentgraph.utils.threads import cpu_allowance

Choice = TypeVar("Choice")

CLIP_SECONDS = 10
EMPTY_CLIPS = 0.2
POOL_AGREEMENT = 0.85
MOST_THREADS = 8  # drawing holds the interpreter's lock, so more would only wait


def generate_events(folder: Path, settings: DemoSettings) -> None:
    """Generate clips of one class each. As in OV-AVEBench, validation and test also hold unseen classes."""
    rows: list[Sequence[object]] = []
    splits = _split_names(settings.videos, {"train": 0.65, "val": 0.15, "test": 0.2})
    videos = []
    for number, split in enumerate(splits):
        random = np.random.default_rng([settings.seed, 0, number])
        classes = HELD_OUT if split != "train" and number % 3 else FAMILIAR
        thing = classes[(number - number // 3 if classes is HELD_OUT else number) % len(classes)]
        scenes = _event_scenes(thing, FAMILIAR if split == "train" else THINGS, random)
        name = f"clip_{number:04d}.mp4"
        videos.append((folder / "videos" / name, scenes, random))
        spans = [span for span, scene in _timed(scenes) if scene.seen == scene.heard == thing]
        rows += [(name, *span, str(thing), split) for span in spans] or [
            (name, ABSENT, ABSENT, str(thing), split)
        ]
    _write_table(folder, "label", rows)
    for number in range(max(6, settings.videos // 5)):
        random = np.random.default_rng([settings.seed, 1, number])
        videos.append((folder / "pool" / f"pool_{number:04d}.mp4", _pool_scenes(number, random), random))
    _write_videos(videos, "events demo", sound=True)


def _event_scenes(thing: Thing, cast: list[Thing], random: Generator) -> list[Scene]:
    """The event needs both sight and sound. Around it come one without the other, distractors and quiet."""
    lengths = _cut(CLIP_SECONDS, random.integers(1, 5), 2, random)
    has_event = random.random() >= EMPTY_CLIPS
    first_event = random.integers(len(lengths))
    scenes = []
    for position, seconds in enumerate(lengths):
        distractor = _pick([other for other in cast if other != thing], random)
        background = [(None, None), (thing, None), (None, thing), (thing, distractor), (distractor, thing)]
        is_event = has_event and (position - first_event) % 2 == 0
        seen, heard = (thing, thing) if is_event else _pick(background, random)
        scenes.append(Scene(seconds, seen, heard, _pick(MOTIONS, random)))
    return scenes


def _pool_scenes(number: int, random: Generator) -> list[Scene]:
    """Every class comes round in turn, and sound and picture mostly agree."""
    cast = [*THINGS, None]
    scenes = []
    for second in range(number * CLIP_SECONDS, (number + 1) * CLIP_SECONDS):
        heard = cast[second % len(cast)]
        seen = heard if random.random() < POOL_AGREEMENT else _pick(cast, random)
        scenes.append(Scene(1, seen, heard, _pick(MOTIONS, random)))
    return scenes


def generate_grounding(folder: Path, settings: DemoSettings) -> None:
    """Generate silent videos with a sentence for each shape. Held-out pairs occur in test videos only."""
    rows: list[Sequence[object]] = []
    splits = _split_names(settings.videos, {"train": 0.75, "val": 0.08, "test": 0.17})
    videos = []
    for number, split in enumerate(splits):
        random = np.random.default_rng([settings.seed, 2, number])
        scenes = _grounding_scenes(HELD_OUT if split == "test" else [], random)
        name = f"video_{number:04d}.mp4"
        videos.append((folder / "videos" / name, scenes, random))
        for span, scene in _timed(scenes):
            if scene.seen:
                test = "novel_composition" if scene.seen in HELD_OUT else "test_trivial"
                rows.append(
                    (name, *span, f"the {scene.seen} {scene.motion}", test if split == "test" else split)
                )
    _write_table(folder, "sentence", rows)
    _write_videos(videos, "grounding demo", sound=False)


def _grounding_scenes(novel: list[Thing], random: Generator) -> list[Scene]:
    """One distractor shares the first shape's colour and one its form, so both words are needed."""
    first = _pick(novel or FAMILIAR, random)
    others = [thing for thing in FAMILIAR if thing != first]
    cast: list[Thing | None] = [
        first,
        _pick([thing for thing in others if thing.colour == first.colour], random),
        _pick([thing for thing in others if thing.shape == first.shape], random),
    ]
    cast.append(_pick([thing for thing in novel or FAMILIAR if thing not in cast], random))
    if random.random() < 0.5:
        cast.append(None)
    lengths = _cut(random.integers(12, 17), len(cast), 2, random)
    order = random.permutation(len(cast))
    return [
        Scene(seconds, cast[i], motion=_pick(MOTIONS, random))
        for i, seconds in zip(order, lengths, strict=True)
    ]


def _split_names(count: int, shares: dict[str, float]) -> list[str]:
    return [split for split, share in shares.items() for _ in range(round(share * count))]


def _cut(total: np.integer | int, parts: np.integer | int, shortest: int, random: Generator) -> list[int]:
    spare = random.multinomial(total - parts * shortest, random.dirichlet(np.ones(parts)))
    return [shortest + int(seconds) for seconds in spare]


def _pick(options: Sequence[Choice], random: Generator) -> Choice:
    return options[int(random.integers(len(options)))]


def _timed(scenes: list[Scene]) -> list[tuple[tuple[int, int], Scene]]:
    ends = accumulate(scene.seconds for scene in scenes)
    return [((end - scene.seconds, end), scene) for end, scene in zip(ends, scenes, strict=True)]


def _write_videos(videos: Sequence[tuple[Path, list[Scene], Generator]], title: str, *, sound: bool) -> None:
    """Write several at a time. Each has its own generator, so the order changes no byte."""
    with ThreadPoolExecutor(math.ceil(min(cpu_allowance(), MOST_THREADS))) as threads:
        for written in track([threads.submit(write_video, *video, sound=sound) for video in videos], title):
            written.result()


def _write_table(folder: Path, text_column: str, rows: list[Sequence[object]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "annotations.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("video", "start", "end", text_column, "split"), *rows])
