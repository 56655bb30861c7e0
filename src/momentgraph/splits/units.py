"""Videos that must stay on one side of a split: those with the same content or the same group."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from momentgraph.datasets.records import Clip, Dataset, Query
from momentgraph.hashing import digest

Item = TypeVar("Item", bound=Query | Clip)


def unit_names(dataset: Dataset) -> dict[str, str]:
    """For each video, the least id among the videos tied to it, directly or through others."""
    parents = {video: video for video in dataset.videos}

    def root(video: str) -> str:
        while parents[video] != video:
            parents[video] = parents[parents[video]]
            video = parents[video]
        return video

    first_with: dict[tuple[str, str], str] = {}
    for video in dataset.videos.values():
        for field, value in (("sha256", video.sha256), ("group", video.group)):
            if value:
                low, high = sorted((root(video.id), root(first_with.setdefault((field, value), video.id))))
                parents[high] = low
    return {video: root(video) for video in dataset.videos}


def shuffled_units(dataset: Dataset, items: Iterable[Item], seed: int) -> list[list[Item]]:
    """The items of each unit. Units are ordered by a hash, so a new video leaves the others' order alone."""
    names = unit_names(dataset)
    units = defaultdict(list)
    for item in items:
        units[names[item.video]].append(item)
    return [units[name] for name in sorted(units, key=lambda name: digest([seed, name]))]
