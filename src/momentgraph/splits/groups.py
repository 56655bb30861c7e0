"""Videos that must stay on one side of a split, and holding some of them out of training."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from momentgraph.datasets.records import Clip, Dataset, Query
from momentgraph.utils.hashing import digest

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


def hold_out(
    dataset: Dataset, train: Mapping[Item, Iterable[Hashable]], share: float, seed: int
) -> tuple[list[Item], list[Item]]:
    """(kept, held out): about `share` of the items, or fewer if no more can be spared.

    `train` maps each item to the lessons that it teaches, and each lesson keeps a teacher. A video with a
    problem teaches nothing and is never held out.
    """

    def usable(item: Item) -> bool:
        return dataset.videos[item.video].problem is None

    def lessons(unit: Collection[Item]) -> set[Hashable]:
        # Every usable item teaches None, so that training is never left empty.
        return {lesson for item in unit if usable(item) for lesson in (None, *train[item])}

    units = shuffled_units(dataset, train, seed)
    teachers = Counter(lesson for unit in units for lesson in lessons(unit))
    held: set[str] = set()
    for unit in units:
        if held and len(held) + len(unit) / 2 > share * len(train):
            continue
        if all(map(usable, unit)) and all(teachers[lesson] > 1 for lesson in lessons(unit)):
            teachers.subtract(lessons(unit))
            held.update(item.id for item in unit)
    return [item for item in train if item.id not in held], [item for item in train if item.id in held]
