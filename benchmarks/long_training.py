"""Training on 30-minute videos, or on a mix of lengths, and answering on 30-minute ones. All is generated.

python -m benchmarks.long_training

A video is a row of scenes of 4 to 12 s. Each shows the sum of a verb's and a noun's random vectors, under
noise, and a query names one scene. Other scenes share its verb or its noun, but none shares both.
"""

import argparse
import time

import numpy as np

from benchmarks.folds import TEST, print_table, score_cell
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import Frame, Parse
from momentgraph.pipeline.plan import find_model
from momentgraph.splits.records import TRAIN, VALIDATION, Splits
from momentgraph.tasks.base import Task
from momentgraph.tasks.grounding.examples import Lexicon, QueryBuilder
from momentgraph.tasks.grounding.task import TOTAL, GroundingTask
from momentgraph.tasks.synthetic import unit
from momentgraph.training.loop import train
from momentgraph.utils.intervals import time_grid

WIDTH, WORDS_OF_A_KIND = 64, 40
NOISE = 2.0  # a frame's, in lengths of a word's vector
SHORT, LONG = (120, 4), (1800, 12)  # seconds and queries
TRAINING = {"10 of 30 minutes": [LONG] * 10, "30 of 2 minutes and one of 30": [SHORT] * 30 + [LONG]}
HELD_OUT = {TEST: [(1800, 25)] * 4, VALIDATION: [(1800, 4)] * 2}
WORDS = [f"{kind}{number}" for kind in ("verb", "noun") for number in range(WORDS_OF_A_KIND)]


def generated_task(training):
    random = np.random.default_rng(0)
    words = TextTable(WORDS, unit(random.normal(size=(len(WORDS), WIDTH))))
    pairs = [(verb, noun) for verb in WORDS[:WORDS_OF_A_KIND] for noun in WORDS[WORDS_OF_A_KIND:]]
    looks = np.stack([words[pair].sum(axis=0) for pair in pairs])
    videos, frames, queries, members = {}, {}, [], {}
    for split, sizes in (HELD_OUT | {TRAIN: training}).items():
        for seconds, count in sizes:
            name, edges = f"video{len(videos)}", np.cumsum([0, *random.integers(4, 13, seconds // 4)])
            shown = random.permutation(len(pairs))[: len(edges) - 1]
            rows = looks[shown].repeat(np.diff(edges), axis=0)[:seconds]
            rows = unit(rows + NOISE * random.normal(size=rows.shape) / WIDTH**0.5)
            videos[name], frames[name] = Video(name, seconds), Stream(time_grid(seconds, 1), rows)
            for scene in random.choice((edges[1:] <= seconds).sum(), count, replace=False):
                span = tuple(map(float, edges[scene : scene + 2]))
                queries.append(Query(f"{name}-{scene}", name, " ".join(pairs[shown[scene]]), (span,)))
                members[split] = (*members.get(split, ()), queries[-1].id)
    parses = {" ".join(pair): Parse(pair, (Frame(pair[:1], (pair[1:],)),)) for pair in pairs}
    build = QueryBuilder(parses, Lexicon(words, {}), TextTable(list(parses), unit(looks)))
    return GroundingTask(Dataset(videos, tuple(queries)), Splits("given", members), {"visual": frames}, build)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=["similarity", "visa-plus"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options, tasks, rows = parser.parse_args(), list(map(generated_task, TRAINING.values())), {}
    for name in options.models:
        settings, rows[name] = find_model(name, {}), []
        for task in tasks:
            seeds = options.seeds if hasattr(settings, "epochs") else options.seeds[:1]
            # The base class leaves out the second pass, with shuffled words.
            runs = [Task.evaluate(task, train(settings, task, seed).predict, TEST) for seed in seeds]
            scores = ([run.scores[TOTAL][column] for run in runs] for column in ("r1_0.5", "r1_0.7"))
            rows[name].append(" / ".join(map(score_cell, scores)))
    print_table("R@1 at 0.5 / 0.7 on generated 30-minute videos, by the training videos:", TRAINING, rows)
    print(f"\n{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
