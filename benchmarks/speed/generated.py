"""Workspaces of generated features at the benchmarks' widths, ready for the train and evaluate stages."""

import numpy as np

from benchmarks.speed import workspace
from benchmarks.speed.workspace import DATASET
from momentgraph.datasets.records import Clip, Dataset, Event, Query, Video
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import write_store
from momentgraph.features.stream import LABELS_KEPT, Stream, TextTable
from momentgraph.language.records import Frame, Parse
from momentgraph.pipeline import layout
from momentgraph.splits.records import TRAIN, VALIDATION, Splits
from momentgraph.utils.files import write_json
from momentgraph.utils.intervals import time_grid

SEEN_CLASSES, CLASSES = 46, 67  # OV-AVEBench's
WORDS, LABELS = 12_000, {"actions": 400, "objects": 1600}
CLIP_WIDTH, WORD_WIDTH = 500, 300  # C3D's published features, and GloVe
ROW_SECONDS = 2.0
VALIDATED = 2  # items, so that a stage's time is that of training


def _write_params(folder, task, roles, models):
    """A pinned checksum stands in for the weights of an extractor that never runs."""
    dataset = {"videos": "unread", "annotations": "unread", **dict.fromkeys(roles, "imagebind")}
    extractors = {"imagebind": {"weights": "unread", "sha256": "0" * 64}}
    workspace.write_params(folder, task, list(models), dataset, extractors=extractors, models=models)


def write_events(folder, training_clips, test_clips=1):
    """Random events, with the simulator's features."""
    from benchmarks.event_simulator import CLIP_SECONDS, ROLES, WORLDS, simulated_task

    random, clips = np.random.default_rng(0), []
    for split, count in ((TRAIN, training_clips), (VALIDATION, VALIDATED), ("test", test_clips)):
        for number in range(count):
            label = f"class {number % (SEEN_CLASSES if split == TRAIN else CLASSES)}"
            span = tuple(sorted(map(float, random.choice(int(CLIP_SECONDS) + 1, 2, replace=False))))
            clips.append(Clip(f"{split}-{number:05}", (label,), (Event(label, span),), split))
    dataset = Dataset({clip.video: Video(clip.video, CLIP_SECONDS) for clip in clips}, clips=tuple(clips))
    task = simulated_task(WORLDS["calibrated"], dataset, folder / layout.features(DATASET, "visual").parent)
    members = {split: tuple(clip.id for clip in own) for split, own in task.clips.items()}
    write_json(folder / layout.annotations(DATASET), dataset)
    write_json(folder / layout.splits(DATASET), Splits("generated", members))
    for role in ROLES:
        task.texts[role].save(folder / layout.text(DATASET, role))
    _write_params(folder, "events", ROLES, {"hschg": {"epochs": 1}, "background": {}})
    return folder


def write_grounding(folder, query_count, seconds, video_count=None, model="visa", validated=VALIDATED):
    """Segments hold four clips, as in the activitynet-cg preset, so three minutes reach the cap of 128."""
    random, words = np.random.default_rng(0), [f"word{number}" for number in range(WORDS)]
    videos = [f"{number:05}" for number in range(video_count or query_count)]
    _write_streams(folder, videos, time_grid(seconds, ROW_SECONDS), words, random)
    queries, parses = [], {}
    for number in range(query_count):
        # Two predicates with three arguments of two words each: ActivityNet's mean is 13 words.
        said = tuple(words[row] for row in random.integers(WORDS, size=14))
        frames = tuple(
            Frame(said[i : i + 1], (said[i + 1 : i + 3], said[i + 3 : i + 5], said[i + 5 : i + 7]))
            for i in (0, 7)
        )
        parses[sentence := " ".join(said)] = Parse(said, frames)
        span = tuple(sorted(random.uniform(0, seconds, 2).tolist()))
        queries.append(Query(str(number), videos[number % len(videos)], sentence, (span,)))
    ids = tuple(query.id for query in queries)
    dataset = Dataset({video: Video(video, seconds) for video in videos}, tuple(queries))
    write_json(folder / layout.annotations(DATASET), dataset)
    write_json(
        folder / layout.splits(DATASET), Splits("generated", {TRAIN: ids, VALIDATION: ids[:validated]})
    )
    write_json(folder / layout.parses(DATASET), parses)
    word_vectors = random.standard_normal((WORDS, WORD_WIDTH), np.float32)
    TextTable(words, word_vectors).save(folder / layout.words(DATASET))
    sentence_vectors = random.random((len(parses), CLIP_WIDTH), np.float32)
    TextTable(list(parses), sentence_vectors).save(folder / layout.text(DATASET, "visual"))
    changes = {"clips_per_segment": 4} if model in ("visa", "visa-assl") else {}
    _write_params(folder, "grounding", ("visual", *LABELS), {model: changes | {"epochs": 1}})
    return folder


def _write_streams(folder, videos, times, words, random):
    def stream(role):
        if role == "visual":
            return Stream(times, random.random((len(times), CLIP_WIDTH), np.float32))
        scores = np.tile(np.linspace(1, 0.1, LABELS_KEPT, dtype=np.float32), (len(times), 1))
        labels = (random.integers(LABELS[role], size=(len(times), 1)) + np.arange(LABELS_KEPT)) % LABELS[role]
        return Stream(times, scores, labels.astype(np.int32))

    identity = Identity("generated", 1, "none", {}, None)
    for role in ("visual", *LABELS):
        vocabulary = tuple(words[: LABELS[role]]) if role in LABELS else None
        streams = ((video, stream(role)) for video in videos)
        write_store(folder / layout.features(DATASET, role), role, identity, streams, {}, vocabulary)
