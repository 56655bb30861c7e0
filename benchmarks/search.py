"""`locate` without training, over many videos: ranking, "not found", other languages, and speed at scale.

    python -m benchmarks.search DATA [--only ranking absent languages scale] [--translations FILE]

DATA holds annotations.csv and videos/. Its test rows are held out, as are the even lines of
absent_sentences.txt. FILE translates the first test rows, with a tab-separated column for each language.
"""

import argparse
import csv
import os
import random
import string
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil

import momentgraph
from momentgraph.datasets.annotations import read_queries
from momentgraph.features.extraction import Extraction
from momentgraph.features.text import embed_texts
from momentgraph.inference.scores import GENERIC_SENTENCES
from momentgraph.media.source import Source
from momentgraph.pipeline.loading import named_extractor
from momentgraph.utils.files import cache_folder
from momentgraph.utils.intervals import iou, time_grid
from support.media import grey, write_media

ABSENT = Path(__file__).with_name("absent_sentences.txt").read_text().splitlines()
TYPED = [
    *("qwertyuiop", "asdf jkl", "zxcvb nmzxc", "fhqwhgads", "wibble wobble wubble", "snorfle gax plimby"),
    *("lorem ipsum", "xxxxx yyyyy", "0192837465", "kjhg kjhg kjhg", "grabnok the flurble", "ooga booga"),
    *("mimsy borogoves outgrabe", "abc def ghi", "a the of to", "zorp", "vlim vlam vloosh", "q1w2e3r4"),
    *("the glorp is frobbing a snib", "hmmm uhh erm"),
]
VIDEOS_IN_TEN_MINUTES = 15


def nonsense():
    """Twenty typed strings, and thirty of random letters. The product's own list has none of them."""
    draw = random.Random(7)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(120)]
    return TYPED + [" ".join(words[4 * n :][: draw.randint(1, 4)]) for n in range(30)]


def hits(answers, queries):
    """(queries, 5) whether each ranked span lies in the right video, at IoU 0.5."""
    table = np.zeros((len(queries), 5), bool)
    for row, answer, query in zip(table, answers, queries, strict=True):
        for rank, span in enumerate(answer.get("closest", answer["spans"])):
            overlap = iou(np.array([span["start"], span["end"]]), np.array(query.spans)).max()
            row[rank] = Path(span["video"]).stem == query.video and overlap >= 0.5
    return table


def found(answers):
    return np.array([bool(answer["spans"]) for answer in answers])


def show(title, values, is_held_out):
    values = np.asarray(values)
    figures = (f"{100 * own.mean():6.1f} of {len(own):<5}" for own in (values, values[is_held_out]))
    print(f"{title:<58}", *figures)


def in_test(queries):
    return np.array([query.split == "test" for query in queries])


def sentences(queries):
    return [query.sentence for query in queries]


def ranking(finder, files, queries, extractor):
    ranked = hits(finder.locate(files.values(), sentences(queries)), queries)
    show("All videos: R@1", ranked[:, 0], in_test(queries))
    show("All videos: R@5", ranked.any(axis=1), in_test(queries))
    # The same features end to end, as one long video.
    extraction = Extraction(named_extractor(extractor), "visual")
    rows = {name: extraction.stream(Source(file)).values for name, file in files.items()}
    starts = dict(zip(rows, np.cumsum([0, *map(len, rows.values())]), strict=False))
    with scratch_cache() as folder:
        video = stand_in(folder / "long.mp4", np.concatenate(list(rows.values())), extractor)
        answers = momentgraph.load(extractor=extractor).locate(video, sentences(queries))
    for answer, query in zip(answers, queries, strict=True):
        for span in answer.get("closest", answer["spans"]):
            start = starts[query.video]
            span.update(start=span["start"] - start, end=span["end"] - start, video=query.video)
    ranked = hits(answers, queries)
    show("One long video: R@1", ranked[:, 0], in_test(queries))
    show("One long video: R@5", ranked.any(axis=1), in_test(queries))
    show("One long video: present, and found", found(answers), in_test(queries))


def single_videos(finder, files, queries):
    """Pairs of videos from one split are asked the captions of both, which are thus present or absent."""
    asked, right, is_found, is_own, odd, strings = [], [], [], [], [], nonsense()
    for split in sorted({query.split for query in queries}):
        names = sorted({query.video for query in queries if query.split == split})
        for number, name in enumerate(names):
            pair = (name, names[number ^ 1 if number ^ 1 < len(names) else 0])
            asked += (own := [query for query in queries if query.video in pair])
            answers = finder.locate(files[name], sentences(own))
            right += list(hits(answers, own)[:, 0])
            is_found += list(found(answers))
            is_own += [query.video == name for query in own]
            odd.append(found(finder.locate(files[name], strings)))
    is_own, is_test = np.array(is_own), in_test(asked)
    show("One video: R@1", np.array(right)[is_own], is_test[is_own])
    show("One video: present, and found", np.array(is_found)[is_own], is_test[is_own])
    show("One video: another's caption, not found", ~np.array(is_found)[~is_own], is_test[~is_own])
    show_nonsense("One video", np.array(odd))


def show_nonsense(title, is_found):
    for kind, own in zip(("typed", "random"), np.split(is_found, [len(TYPED)], axis=1), strict=True):
        print(f"{f'{title}: {kind} nonsense, not found':<58} {100 - 100 * own.mean():6.1f} of {own.size}")


def collections(finder, files, queries):
    for title, size in (("10 minutes", VIDEOS_IN_TEN_MINUTES), ("All videos", len(files))):
        asked, present, absent, odd = [], [], [], []
        for names in np.array_split(list(files), round(len(files) / size)):
            videos = [files[name] for name in names]
            asked += (own := [query for query in queries if query.video in names])
            present += list(found(finder.locate(videos, sentences(own))))
            absent += list(found(finder.locate(videos, ABSENT)))
            odd.append(found(finder.locate(videos, nonsense())))
        show(f"{title}: present, and found", present, in_test(asked))
        show(f"{title}: never shown, not found", ~np.array(absent), np.arange(len(absent)) % 2 == 1)
        show_nonsense(title, np.array(odd))


def languages(finder, files, queries, path):
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))
    tested = (query for query in queries if query.split == "test")
    own = sorted(tested, key=lambda query: (query.video, query.spans))[: len(rows)]
    for language, texts in ({"English": sentences(own)} | {k: [r[k] for r in rows] for k in rows[0]}).items():
        ranked = hits(answers := finder.locate(files.values(), texts), own)
        alone = [finder.locate(files[query.video], texts)[n] for n, query in enumerate(own)]
        figures = ranked[:, 0], ranked.any(axis=1), found(answers), hits(alone, own)[:, 0], found(alone)
        text = "{}, all videos: R@1 {:.0f}, R@5 {:.0f}, found {:.0f}; the right one: R@1 {:.0f}, found {:.0f}"
        print(text.format(language, *100 * np.mean(figures, axis=1)))


@contextmanager
def scratch_cache():
    """Keep made-up features out of the real cache."""
    with TemporaryDirectory() as folder:
        for name in ("hub", "precision"):
            Path(folder, name).symlink_to(cache_folder() / name)
        with patch.dict(os.environ, MOMENTGRAPH_CACHE=folder):
            yield Path(folder)


def stand_in(path, rows, extractor):
    """A blank video that lasts a second for each row, with the rows cached as its features."""
    write_media(path, [grey(0)] * 2, stamps=[0, len(rows) - 1], rate=1)
    with path.open("ab") as file:  # an empty box, which makes the content its own
        file.write(b"\0\0\0\x18free" + path.name.encode().ljust(16))
    extraction = Extraction(named_extractor(extractor), "visual")
    extraction.cache.put(Source(path).content(), {"times": time_grid(len(rows), 1.0), "values": rows})
    return path


def scale(extractor, all_hours):
    """Generated hours: scenes of ten seconds around a common vector, with noise."""
    draw, process = np.random.default_rng(0), psutil.Process()
    with scratch_cache() as folder:
        finder, videos = momentgraph.load(extractor=extractor), []
        width = embed_texts(["a video"], named_extractor(extractor)).shape[1]
        noise = draw.standard_normal((7200, width), np.float32) / np.float32((3 * width) ** 0.5)
        for hours in all_hours:
            while len(videos) < hours:
                scenes = noise[draw.integers(7200, size=(2, 360))].sum(axis=0) + noise[0]
                rows = scenes.repeat(10, axis=0) + noise[draw.integers(3600) :][:3600] / 3
                videos.append(stand_in(folder / f"{len(videos)}.mp4", rows, extractor))
            finder.index(videos).encode()
            started = time.process_time()
            (index := finder.index(videos)).encode()
            opening, laps = time.process_time() - started, []
            for sentence in GENERIC_SENTENCES[20:31]:
                started = time.perf_counter(), time.process_time()
                index.locate(f"{sentence} for {hours} hours")
                laps.append((time.perf_counter() - started[0], time.process_time() - started[1]))
            memory, index = process.memory_info(), None
            (clock, cpu), private = np.median(laps, axis=0), (memory.rss - memory.shared) / 1e9
            print(f"{hours:,} hours: a new question takes {clock:.3f} s ({cpu:.3f} s of CPU),")
            print(f"  opening the index {opening:.1f} s of CPU, and {private:.2f} GB beyond mapped files.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=["ranking", "absent", "languages", "scale"])
    parser.add_argument("--translations", type=Path)
    parser.add_argument("--extractor", default="siglip2")
    parser.add_argument("--hours", type=int, nargs="+", default=[100, 1000], help="1,000 take 13 GB of disk")
    given = parser.parse_args()
    if "scale" in given.only:  # first, so that its memory is its own
        scale(given.extractor, given.hours)
    queries, finder = (
        read_queries([given.data / "annotations.csv"]).queries,
        momentgraph.load(extractor=given.extractor),
    )
    files = {file.stem: file for file in sorted((given.data / "videos").iterdir())}
    print(f"{'Percent':<58}{'all':>6}{'held out':>20}")
    if "ranking" in given.only:
        ranking(finder, files, queries, given.extractor)
    if "absent" in given.only:
        single_videos(finder, files, queries)
        collections(finder, files, queries)
    if "languages" in given.only and given.translations:
        languages(finder, files, queries, given.translations)


if __name__ == "__main__":
    main()
