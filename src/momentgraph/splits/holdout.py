"""Taking whole videos out of training without taking anything that training must show."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping

from momentgraph.datasets.records import Dataset
from momentgraph.splits.units import Item, shuffled_units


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
