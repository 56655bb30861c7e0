"""Splits as files: the published CG layout, and SHINE's JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from momentgraph.datasets.records import Dataset, Query
from momentgraph.splits.positions import video_durations
from momentgraph.splits.records import NOVEL_COMPOSITION, NOVEL_WORD, Novelty, Splits

PUBLISHED_KINDS = {
    "verb-noun": "v-n",
    "adjective-noun": "a-n",
    "noun-noun": "n-n",
    "verb-adverb": "v-adv",
    "preposition-noun": "p-n",
}
LABEL_KEYS = {NOVEL_COMPOSITION: "novels", NOVEL_WORD: "news"}


def split_files(dataset: Dataset, splits: Splits) -> Iterator[tuple[str, str]]:
    """(relative path, text) of each file. They are ASCII, as the published files are."""
    queries, durations = {query.id: query for query in dataset.queries}, video_durations(dataset)
    for split, ids in splits.members.items():
        videos = defaultdict(list)
        for query in sorted((queries[id] for id in ids), key=lambda q: (q.video, q.spans, q.sentence)):
            videos[query.video].append(query)
        entries = {
            video: _entry(own, durations[video], dataset.videos[video].group) | _labels(own, split, splits)
            for video, own in videos.items()
        }
        yield f"{split}.json", json.dumps(entries) + "\n"
        yield f"shine/{split}.jsonl", "".join(_shine_lines(videos, split, durations))


def _entry(queries: Sequence[Query], duration: float, group: str | None) -> dict[str, Any]:
    """The layout has room for one span a query, so any further ones go in a list that others ignore."""
    entry: dict[str, Any] = {
        "sentences": [query.sentence for query in queries],
        "timestamps": [query.spans[0] for query in queries],
        "duration": duration,
    }
    if any(len(query.spans) > 1 for query in queries):
        entry["windows"] = [query.spans for query in queries]
    return entry | ({"group": group} if group else {})


def _labels(queries: Sequence[Query], split: str, splits: Splits) -> dict[str, Any]:
    if split not in LABEL_KEYS or not splits.novelties:
        return {}
    return {LABEL_KEYS[split]: [_label(splits.novelties[query.id]) for query in queries]}


def _label(novelties: Sequence[Novelty]) -> dict[str, list[Any]]:
    """{"v-n": [["pull", "horse"]]} or {"NOUN": ["soup"]}."""
    label = defaultdict(list)
    for kind, lemmas in novelties:
        label[PUBLISHED_KINDS.get(kind, kind)].append(lemmas if len(lemmas) > 1 else lemmas[0])
    return label


def _shine_lines(
    videos: Mapping[str, Sequence[Query]], split: str, durations: Mapping[str, float]
) -> Iterator[str]:
    for video, queries in videos.items():
        for position, query in enumerate(queries):
            # SHINE finds text features by qid, so these must differ from the published "VIDEO_train_0".
            row = {"qid": f"{video}_regenerated_{split}_{position}", "query": query.sentence}
            yield (
                json.dumps(
                    row | {"duration": durations[video], "vid": video, "relevant_windows": query.spans}
                )
                + "\n"
            )
