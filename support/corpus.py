"""A made-up corpus with a long tail of words, whose moments lie where their verb says."""

import csv
import random

from momentgraph.datasets.records import Dataset, Query, Video

VERBS = [
    "opens",
    "holds",
    "throws",
    "carries",
    "cleans",
    "takes",
    "drops",
    "lifts",
    "pushes",
    "pulls",
    "fills",
]
ADJECTIVES = ["red", "small", "heavy", "old", "dirty", "green", "wooden", "large"]
PLACES = ["kitchen", "garden", "garage", "office", "street", "bedroom", "basement"]
NOUNS = """
box bag cup bottle chair basket pillow towel blanket plate bucket jar ladder hammer helmet jacket guitar
violin carpet mirror lamp vase kettle wallet suitcase barrel candle trumpet shovel broom teapot sweater
cushion laptop notebook umbrella bicycle drawer curtain napkin spoon fork bowl tray crate sofa stool
bench shelf cabinet wagon canoe banjo flute whistle magnet lantern anchor saddle pumpkin melon carrot
onion potato lemon apple banana
""".split()  # noqa: SIM905


def make_dataset(videos=400):
    rng, queries = random.Random(0), []
    for video in range(videos):
        for _ in range(rng.randint(1, 3)):
            verb = rng.randrange(len(VERBS))
            (noun,) = rng.choices(NOUNS, [(rank + 1) ** -1.2 for rank in range(len(NOUNS))])
            adjective = f"{rng.choice(ADJECTIVES)} " if rng.random() < 0.3 else ""
            place = f" in the {rng.choice(PLACES)}" if rng.random() < 0.5 else ""
            start = round(rng.uniform(0, 8 + verb), 1)
            span = start, round(start + rng.uniform(3, 10), 1)
            sentence = f"A person {VERBS[verb]} the {adjective}{noun}{place}."
            queries.append(Query(f"q{len(queries)}", f"v{video:03}", sentence, (span,)))
    return Dataset({query.video: Video(query.video, 30.0) for query in queries}, tuple(queries))


def write_csv(path, queries):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(query.video, *query.spans[0], query.sentence, 30) for query in queries]
        csv.writer(file).writerows([("video", "start", "end", "sentence", "duration"), *rows])
    return path
