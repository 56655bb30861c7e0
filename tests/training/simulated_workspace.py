"""A workspace as the train stage finds it, written from simulated examples without DVC, PyAV or spaCy."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from momentgraph.datasets.records import Clip, Dataset, Event, Query, Video
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import write_store
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.shuffling import shuffled_sentence
from momentgraph.pipeline import layout
from momentgraph.pipeline.params import Params, validate
from momentgraph.pipeline.plan import Plan
from momentgraph.splits.records import Splits
from momentgraph.tasks.events.examples import prompt_texts
from momentgraph.utils.files import write_json
from momentgraph.utils.intervals import time_grid
from support.examples import WORDS, clips, queries

IDENTITY = Identity("simulated", 1, "simulated", {"step_seconds": 1.0}, "simulated")
CLASSES = ["a", "b", "c", "d"]
SMALL_VISA = {"width": 16, "heads": 2, "layers": 1}
SMALL = {
    "fine-tuned": {},
    "hschg": {"layers": 1},
    "hschg-decoded": {},
    "hschg-plus": {"steps_per_epoch": 2},
    "visa": SMALL_VISA,
    "visa-assl": SMALL_VISA | {"aligned_start": True, "span_from": "spread"},
    "visa-plus": {"width": 8, "members": 1},
}


def simulated_plan(model, lengths=(5, 10, 14, 7) * 6, seeds=(0,), **settings):
    """Write the inputs of a data set "sim" below the current folder. Half of its videos are for training."""
    task = "grounding" if model.startswith("visa") else "events"
    models = {name: {"epochs": 2} | own for name, own in SMALL.items()}
    Path("weights").write_text("only ever hashed")
    params = {
        task: {"datasets": ["sim"], "models": [model]},
        "seeds": seeds,
        "datasets": {"sim": {"videos": "videos", "visual": "imagebind"}},
        "extractors": {"imagebind": {"weights": "weights"}},
        "models": models | {model: models[model] | settings},
    }
    names = [f"v{number}" for number in range(len(lengths))]
    videos = {name: Video(name, length) for name, length in zip(names, lengths, strict=True)}
    write = _write_events if task == "events" else _write_grounding
    write_json(layout.annotations("sim"), write(Dataset(videos), lengths))
    training, validation, test = np.split(np.array(names), [len(names) // 2, 3 * len(names) // 4])
    members = {"train": training.tolist(), "val": validation.tolist(), "test": test.tolist()}
    write_json(layout.splits("sim"), Splits("given", members))
    return Plan(validate(Params, params), "sim")


def train_stage(plan, seed=0):
    """Run it, and return the bytes of all that it wrote."""
    from momentgraph.stages import train  # its curves need DVC

    run = layout.Run("sim", plan.model_names[0], seed)
    train.run(plan, run.model, str(seed))
    return contents(run.model_folder) | contents(run.curves)


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _write_events(dataset, lengths):
    examples, annotated = dict(zip(dataset.videos, clips(lengths), strict=True)), []
    for name, clip in examples.items():
        label, end = CLASSES[clip.targets[0].argmax()], float(clip.targets.sum())
        annotated.append(Clip(name, (label,), (Event(label, (0.0, end)),)))
    texts = TextTable(
        prompt_texts(CLASSES), np.concatenate([clip.prompts.by_stream["visual"], clip.prompts.whole_video])
    )
    for role in ("audio", "visual"):
        rows = ((name, clip.streams[role]) for name, clip in examples.items())
        streams = ((name, Stream(time_grid(len(own), 1.0), own)) for name, own in rows)
        write_store(layout.features("sim", role), role, IDENTITY, streams, {})
        texts.save(layout.text("sim", role))
    return replace(dataset, clips=tuple(annotated))


def _write_grounding(dataset, lengths):
    examples = dict(zip(dataset.videos, queries(lengths), strict=True))
    for role in ("visual", "actions", "objects"):
        streams = ((name, query.footage.stream(role)) for name, query in examples.items())
        vocabulary = None if role == "visual" else tuple(WORDS)
        write_store(layout.features("sim", role), role, IDENTITY, streams, {}, vocabulary)
    said = {f"in {name}": query for name, query in examples.items()}
    write_json(layout.parses("sim"), {sentence: query.parse for sentence, query in said.items()})
    vectors = np.stack([query.sentence for query in said.values()] * 2)
    TextTable([*said, *map(shuffled_sentence, said)], vectors).save(layout.text("sim", "visual"))
    examples["v0"].lexicon.words.save(layout.words("sim"))
    annotated = (Query(name, name, f"in {name}", query.spans) for name, query in examples.items())
    return replace(dataset, queries=tuple(annotated))
