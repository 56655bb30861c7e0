"""`locate` on 40 minutes of real clips: recall, window edges, memory and the time of a further question.

    python -m benchmarks.long_video DATA WORK [--model DIR] [--only recall edges memory time]

DATA holds annotations.csv and videos/, and WORK keeps the joined videos. The first 40 minutes are reported
on. With a model, only the queries of the test split count, since it has seen the others.
"""

import argparse
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.joined_video import join
from momentgraph.datasets.annotations import read_queries
from momentgraph.metrics.grounding import ranked_ious
from momentgraph.utils.files import cache_folder

SENTENCE = "a man is cutting vegetables in a kitchen"


def ask(finder, video, truth):
    """(queries, 5) whether each of the best spans is a hit, and whether each query was found."""
    answers = finder.locate(video, list(truth))
    spans = [
        [[span["start"], span["end"]] for span in answer.get("closest", answer["spans"])]
        for answer in answers
    ]
    hits = ranked_ious(list(map(np.array, spans)), list(truth.values())) >= 0.5
    return hits, np.array([bool(answer["spans"]) for answer in answers])


def recalls(hits):
    return (
        f"R@1 {100 * hits[:, 0].mean():.1f}, R@5 {100 * hits.any(axis=1).mean():.1f} of {len(hits)} queries"
    )


def recall(finder, video, truth):
    hits, found = ask(finder, video, truth)
    print(f"At IoU 0.5: {recalls(hits & found[:, None])}. With --threshold 0: {recalls(hits)}.")


def edges(model, video, truth):
    """Each query twice, with the video's start trimmed so that its span lies on a window's edge, or off it.

    Windows overlap, so the second case is the fairest there is: one of them has the span at its centre.
    """
    from momentgraph.features.stream import crop
    from momentgraph.inference.grounding import Locator
    from momentgraph.inference.loading import from_folder
    from momentgraph.models.common.windows import search
    from momentgraph.tasks.base import Footage
    from momentgraph.tasks.grounding.windows import cut_windows

    locator = Locator(from_folder(model, (), ()))
    watched, seconds = locator.read(video), locator.loaded.window_seconds

    def cut(trimmed):
        stores = {
            role: {"": crop(watched.stream(role), trimmed, watched.duration_seconds)}
            for role in watched.stores
        }
        footage = Footage("", watched.duration_seconds - trimmed, stores)
        return footage, cut_windows(footage, seconds)

    hop = cut(0)[1][1].start_seconds
    for name, before in (("On a window's edge", 0), ("At a window's centre", seconds / 2)):
        answers = []
        for sentence, spans in truth.items():
            footage, windows = cut(trimmed := round(np.mean(spans[0]) - before) % hop)
            query = locator._builder([sentence], [footage], locator.read.vocabularies)(footage, sentence)
            answers.append(
                search(locator.model, query, windows, locator._vague, 5)[0] + np.array([trimmed, trimmed, 0])
            )
        print(f"{name}: {recalls(ranked_ious(answers, list(truth.values())) >= 0.5)}.")


def command(video, options, **environment):
    """Seconds on the clock and on the CPU, and peak megabytes, for a sentence that no cache holds."""
    sentence, started = f"{SENTENCE} {uuid.uuid4().int % 1000}", time.perf_counter()
    line = [Path(sys.executable).with_name("momentgraph"), "locate", video, sentence, *options]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, env=os.environ | environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def memory(videos, options):
    """Each from a cache without features."""
    for video in videos:
        with TemporaryDirectory() as cache:
            for name in ("hub", "precision", "spacy"):
                if (cache_folder() / name).exists():
                    Path(cache, name).symlink_to(cache_folder() / name)
            clock, cpu, peak = command(video, options, MOMENTGRAPH_CACHE=cache)
        print(f"{video.stem}, first question: peak {peak:.0f} MB, {clock:.0f} s ({cpu:.0f} s of CPU).")


def further_question(finder, video, options):
    finder.locate(video, f"{SENTENCE} {uuid.uuid4().int}")
    laps = []
    for _ in range(11):
        sentence = f"{SENTENCE} {uuid.uuid4().int % 100_000}"
        started = time.perf_counter(), time.process_time()
        finder.locate(video, sentence)
        laps.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    print(
        "A further question in Python: {:.0f} ms ({:.0f} ms of CPU).".format(*1000 * np.median(laps, axis=0))
    )
    clocks, cpus, _ = zip(*(command(video, options) for _ in range(3)), strict=True)
    print(f"As a new command: {median(clocks):.1f} s ({median(cpus):.1f} s of CPU).")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", default=["memory", "recall", "edges", "time"])
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    short, long = (given.work / f"{minutes}-minutes.mp4" for minutes in (4, 40))
    truth, options = join(given.data, long, 40)[0], ["--model", given.model] if given.model else []
    if "memory" in given.only:  # first, since a child's peak starts from its parent's
        join(given.data, short, 4)
        memory([short, long], options)

    import momentgraph

    finder = momentgraph.load(given.model)
    if given.model:
        tested = {
            q.sentence for q in read_queries([given.data / "annotations.csv"]).queries if q.split == "test"
        }
        truth = {sentence: spans for sentence, spans in truth.items() if sentence in tested}
    if "recall" in given.only:
        recall(finder, long, truth)
    if "edges" in given.only and given.model:
        edges(given.model, long, truth)
    if "time" in given.only:
        further_question(finder, long, options)


if __name__ == "__main__":
    main()
