"""Videos that must stay on one side of a split, and holding some of them out of training."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from momentgraph.datasets.records import Clip, Dataset, Query, group_key
from momentgraph.utils.hashing import digest

Item = TypeVar("Item", bound=Query | Clip)


def unit_names(dataset: Dataset) -> dict[str, str]:
    """Name each video's connected component of copies and groups, by the least id in it."""
    parents = {video: video for video in dataset.videos}

    def root(video: str) -> str:
        while parents[video] != video:
            parents[video] = parents[parents[video]]
            video = parents[video]
        return video

    first_with: dict[tuple[str, str], str] = {}
    for video in dataset.videos.values():
        group = video.group and group_key(video.group)
        for field, value in (("file", video.sha256), ("streams", video.streams_sha256), ("group", group)):
            if value:
                low, high = sorted((root(video.id), root(first_with.setdefault((field, value), video.id))))
                parents[high] = low
    return {video: root(video) for video in dataset.videos}


def hold_out(
    dataset: Dataset, train: Mapping[Item, Iterable[Hashable]], share: float, seed: int
) -> tuple[list[Item], list[Item]]:
    """Split the items into (kept, held out), holding out about `share`, or as many as can be spared.

    `train` maps each item to its strata, such as its classes, and each stratum keeps a training video.
    A video with a problem counts for no stratum and is never held out.
    """

    def usable(item: Item) -> bool:
        return dataset.videos[item.video].problem is None

    def strata(group: Collection[Item]) -> set[Hashable]:
        # None is a stratum of all usable items, so that training is never left empty.
        return {stratum for item in group if usable(item) for stratum in (None, *train[item])}

    names, groups = unit_names(dataset), defaultdict(list)
    for item in train:
        groups[names[item.video]].append(item)
    counts = Counter(stratum for group in groups.values() for stratum in strata(group))
    held: set[str] = set()
    # The order is a hash's, so a new video leaves the others' order alone.
    for _, group in sorted(groups.items(), key=lambda pair: digest([seed, pair[0]])):
        if held and len(held) + len(group) / 2 > share * len(train):
            continue
        if all(map(usable, group)) and all(counts[stratum] > 1 for stratum in strata(group)):
            counts.subtract(strata(group))
            held.update(item.id for item in group)
    return [item for item in train if item.id not in held], [item for item in train if item.id in held]
