"""Which split each query or clip belongs to."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from momentgraph.datasets.records import Clip, Dataset, Query
from momentgraph.errors import InputError
from momentgraph.language.records import Parse
from momentgraph.splits.holdout import hold_out
from momentgraph.splits.records import TRAIN, VALIDATION, Splits
from momentgraph.splits.settings import SplitSettings
from momentgraph.splits.units import items_of, unit_names

Members = dict[str, list[Query | Clip]]


def assign_splits(
    dataset: Dataset, settings: SplitSettings, parses: Mapping[str, Parse] | None = None
) -> Splits:
    """Train, validation and test splits. `parses` are keyed by sentence, and None for events."""
    members, notes = _given(dataset), [settings.source]
    if not members:
        members[TRAIN] = list(items_of(dataset))
        _take_from_train(dataset, members, "test", settings.test_share, settings.seed)
        notes = [f"random videos, seed {settings.seed}"]
    if VALIDATION not in members:
        _take_from_train(dataset, members, VALIDATION, settings.validation_share, settings.seed)
    names = [TRAIN, VALIDATION, *sorted(members.keys() - {TRAIN, VALIDATION})]
    return Splits(notes[0], {name: tuple(sorted(item.id for item in members[name])) for name in names})


def _given(dataset: Dataset) -> Members:
    members: Members = {}
    for item in items_of(dataset):
        members.setdefault(item.split or "", []).append(item)
    unnamed = members.pop("", [])
    if members and unnamed:
        raise InputError(
            f"some rows name a split and those of {_some({item.video for item in unnamed})} do not; "
            "fill the split column in every row, or remove it"
        )
    if members and TRAIN not in members:
        raise InputError(f"no row is in the split 'train', only in {_some(members)}; mark the training rows")
    _refuse_leaks(dataset, members)
    return members


def _refuse_leaks(dataset: Dataset, members: Members) -> None:
    names = unit_names(dataset)
    sides, places = defaultdict(set), defaultdict(set)
    for split, items in members.items():
        for item in items:
            sides[names[item.video]].add(split if split in (TRAIN, VALIDATION) else "test")
            places[names[item.video]].add(f"{item.video} in {split}")
    if leaks := [" and ".join(sorted(places[unit])) for unit in sides if len(sides[unit]) > 1]:
        raise InputError(
            f"the same video, content or group lies on both sides of the split: {_some(leaks)}. "
            "Move each to one side, or remove the split column"
        )


def _take_from_train(dataset: Dataset, members: Members, name: str, share: float, seed: int) -> None:
    members[TRAIN], members[name] = hold_out(dataset, members[TRAIN], share, seed, _classes)
    if not members[name]:
        raise InputError(
            f"too few videos for a '{name}' split: none of the {len({i.video for i in members[TRAIN]})} left "
            "for training can be spared. Copies and videos of one group move together, unreadable videos "
            "do not count, and each class keeps a video. Add videos, or name the splits in a split column"
        )


def _classes(item: Query | Clip) -> Iterable[Hashable]:
    return [event.label for event in item.events] if isinstance(item, Clip) else []


def _some(names: Iterable[str], most: int = 10) -> str:
    listed: Sequence[str] = sorted(names)
    return "; ".join(listed[:most]) + (f"; and {len(listed) - most} more" if len(listed) > most else "")
