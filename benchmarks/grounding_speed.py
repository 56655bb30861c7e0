"""Training at ActivityNet-CG's sizes, on generated features.

python -m benchmarks.grounding_speed speed [MODEL...]    graph blocks against dense masks
python -m benchmarks.grounding_speed memory [MODEL]      peak memory with every video and query loaded
"""

import argparse
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.dense_graphs import make_dense
from benchmarks.timing import machine
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.device import pick_device
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import StreamStore, write_store
from momentgraph.features.stream import LABELS_KEPT, Stream
from momentgraph.features.text_table import TextTable
from momentgraph.grounding.task import GroundingTask
from momentgraph.language.records import Frame, Parse
from momentgraph.media.grid import time_grid
from momentgraph.params.plan import find_model
from momentgraph.splits.records import TRAIN, VALIDATION, Splits
from momentgraph.training.loop import fit
from momentgraph.training.model import build_model

VIDEOS, QUERIES, WORDS = 9_659, 36_724, 12_000  # the training split
CLIP_WIDTH, WORD_WIDTH = 500, 300  # C3D's published features, and GloVe
LABELS = {"actions": 400, "objects": 1600}
SECONDS, ROW_SECONDS = 180.0, 2.0  # every video reaches the cap of 128 segments
BATCH = 32
CACHE_FILLING_VIDEOS = 2048


def generated_task(folder, video_count, query_count):
    random, times = np.random.default_rng(0), time_grid(SECONDS, ROW_SECONDS)
    videos = {f"{number:05}": Video(f"{number:05}", SECONDS) for number in range(video_count)}
    words = [f"word{number}" for number in range(WORDS)]
    vocabularies = {role: tuple(words[:count]) for role, count in LABELS.items()}

    def stream(role):
        if role == "visual":
            return Stream(times, random.random((len(times), CLIP_WIDTH), np.float32))
        scores = np.tile(np.linspace(1, 0.1, LABELS_KEPT, dtype=np.float32), (len(times), 1))
        labels = (random.integers(LABELS[role], size=(len(times), 1)) + np.arange(LABELS_KEPT)) % LABELS[role]
        return Stream(times, scores, labels.astype(np.int32))

    stores, identity = {}, Identity("generated", 1, "none", {}, None)
    for role in ("visual", *LABELS):
        write_store(
            folder / role, role, identity, ((v, stream(role)) for v in videos), {}, vocabularies.get(role)
        )
        stores[role] = StreamStore(folder / role)
    queries, parses = [], {}
    for number in range(query_count):
        # Two predicates with three arguments of two words each: ActivityNet's mean is 13 words.
        said = tuple(words[row] for row in random.integers(WORDS, size=14))
        frames = tuple(
            Frame(said[i : i + 1], (said[i + 1 : i + 3], said[i + 3 : i + 5], said[i + 5 : i + 7]))
            for i in (0, 7)
        )
        parses[sentence := " ".join(said)] = Parse(said, frames)
        span = tuple(sorted(random.uniform(0, SECONDS, 2)))
        queries.append(Query(str(number), f"{number % video_count:05}", sentence, (span,)))
    ids = tuple(query.id for query in queries)
    return GroundingTask(
        Dataset(videos, tuple(queries)),
        Splits("generated", {TRAIN: ids, VALIDATION: ids[:BATCH]}),
        stores,
        vocabularies,
        parses,
        TextTable(words, random.standard_normal((WORDS, WORD_WIDTH), np.float32)),
        TextTable(list(parses), random.random((len(parses), CLIP_WIDTH), np.float32)),
    )


def paper_settings(name):
    """One epoch. VISA's segments hold four clips, as in the activitynet-cg preset."""
    return find_model(name, {model: {"clips_per_segment": 4} for model in ("visa", "visa-assl")}).model_copy(
        update={"epochs": 1}
    )


def step_seconds(model, optimiser, batch):
    """CPU time on a CPU, so that other processes do not count. Wall time on a GPU."""
    clock = time.process_time if model.anchor.is_cpu else time.perf_counter
    started = clock()
    model.train()
    optimiser.zero_grad()
    sum(model.losses(batch).values()).backward()
    norm = torch.nn.utils.clip_grad_norm_(model.learnt_parameters(), 1.0)
    optimiser.step()
    model.after_step()
    norm.item()  # waits for a GPU
    return clock() - started


def largest_difference(models, batch):
    """Of any loss term, with the same draws and no dropout."""
    terms = []
    for model in models:
        torch.manual_seed(0)
        with torch.no_grad():
            terms.append(torch.stack(list(model.eval().losses(batch).values())))
    return float((terms[0] - terms[1]).abs().max())


def speed(folder, names, repeats):
    task = generated_task(folder, BATCH, BATCH)
    batch = task.training_examples()
    print(
        "| Model | Blocks, s | Dense, s | Speed-up | Queries/s | Largest difference |\n| --- |"
        + " ---: |" * 5
    )
    for name in names:
        models = [build_model(paper_settings(name), task.widths).to(pick_device()) for _ in range(2)]
        for model in models:
            model.calibrate(batch)
            model.videos(batch)  # or the first side alone would pay for cutting the segments
        make_dense(models[1])
        difference = largest_difference(models, batch[:4])
        sides = [(model, torch.optim.AdamW(model.learnt_parameters(), 1e-4, fused=True)) for model in models]
        rounds = [[step_seconds(*side, batch) for side in sides] for _ in range(repeats)]
        blocks, dense = map(statistics.median, zip(*rounds, strict=True))
        figures = (f"{figure:.3g}" for figure in (blocks, dense, dense / blocks, BATCH / blocks, difference))
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


def memory(folder, name, steps):
    """Nothing grows with the steps but the cache of segmented videos, so that is filled first."""
    task, settings = generated_task(folder, VIDEOS, QUERIES), paper_settings(name)
    examples = task.training_examples()
    model = build_model(settings, task.widths).to(pick_device())
    model.calibrate(examples)
    for start in range(0, CACHE_FILLING_VIDEOS, BATCH):
        model.videos(examples[start : start + BATCH])
    fit(model, settings, examples[-steps * BATCH :], task.validate, seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB
    print(
        f"{name}: {VIDEOS:,} videos, {QUERIES:,} queries, {steps} steps, peak resident memory {peak:.2f} GB"
    )
    if model.anchor.is_cuda:
        print(f"peak GPU memory {torch.cuda.max_memory_allocated() / 1e9:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("models", nargs="*")
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    print(f"{machine(pick_device())}, {torch.get_num_threads()} threads\n")
    with tempfile.TemporaryDirectory() as folder:
        if options.measure == "speed":
            speed(Path(folder), options.models or ["visa", "visa-assl"], options.steps)
        else:
            memory(Path(folder), (options.models or ["visa-assl"])[0], options.steps)


if __name__ == "__main__":
    main()
