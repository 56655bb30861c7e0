"""Which split each query or clip belongs to."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from momentgraph.datasets.records import Clip, Dataset, Query
from momentgraph.language.records import Parse
from momentgraph.splits.claims import facts_of, needs_of
from momentgraph.splits.generate import generate
from momentgraph.splits.groups import hold_out, unit_names
from momentgraph.splits.records import (
    COMPOSITIONAL_TESTS,
    GIVEN_VALIDATION,
    TRAIN,
    VALIDATION,
    Splits,
    in_order,
)
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError, bullet_list

Members = dict[str, list[Query | Clip]]
Strata = Mapping[Query | Clip, Iterable[Hashable]]

NAMED_IN_SPLIT = 5  # of a leaking group's videos


def assign_splits(
    dataset: Dataset, settings: SplitSettings, parses: Mapping[str, Parse] | None = None
) -> Splits:
    """Assign items to train, validation and test. `parses` are keyed by sentence, and None for events."""
    if settings.source == "regenerated":
        if parses is None:
            raise InputError("only sentences can be split by composition; set the split's source to given")
        return generate(dataset, settings, parses)
    members = _given(dataset)
    if settings.source == "published":
        _require_published(members)
    source = settings.source if members else f"random videos, seed {settings.seed}"
    members = members or {TRAIN: dataset.items}
    strata = _strata(members, parses)
    if VALIDATION in members and (settings.report_val or members.keys() == {TRAIN, VALIDATION}):
        members[GIVEN_VALIDATION] = members.pop(VALIDATION)
        source += f", with the annotations' {VALIDATION} reported as {GIVEN_VALIDATION}"
    if members.keys() == {TRAIN}:
        _take_from_train(dataset, members, strata, "test", settings.test_share, settings.seed)
        source = "given, with test videos held out" if source == "given" else source
    if VALIDATION not in members:
        _take_from_train(dataset, members, strata, VALIDATION, settings.validation_share, settings.seed)
    return Splits(
        source, {name: tuple(sorted(item.id for item in members[name])) for name in in_order(members)}
    )


def _given(dataset: Dataset) -> Members:
    members: Members = {}
    for item in dataset.items:
        members.setdefault(item.split or "", []).append(item)
    unnamed = sorted({item.video for item in members.pop("", [])})
    if members and unnamed:
        raise InputError(bullet_list("name a split in every row or in none; these videos lack one:", unnamed))
    if members and TRAIN not in members:
        raise InputError(f"no row is in the split 'train', only in {sorted(members)}; mark the training rows")
    _refuse_leaks(dataset, members)
    return members


def _refuse_leaks(dataset: Dataset, members: Members) -> None:
    names = unit_names(dataset)
    places: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for split, items in members.items():
        for item in items:
            places[names[item.video]][split].add(item.video)

    def leak(videos: dict[str, set[str]]) -> str:
        named = (
            f"{video} in {split}" for split in videos for video in sorted(videos[split])[:NAMED_IN_SPLIT]
        )
        others = sum(max(0, len(own) - NAMED_IN_SPLIT) for own in videos.values())
        return " and ".join([*sorted(named), *[f"{others:,} more"] * bool(others)])

    def sides(splits: Iterable[str]) -> set[str]:
        return {split if split in (TRAIN, VALIDATION) else "test" for split in splits}

    if leaks := sorted(leak(videos) for videos in places.values() if len(sides(videos)) > 1):
        heading = "the same video, content or group lies on both sides of the split; move each to one side:"
        raise InputError(bullet_list(heading, leaks))


def _require_published(members: Members) -> None:
    """Refuse all but the published splits. A regenerated folder differs by its validation split."""
    if members.keys() != {TRAIN, *COMPOSITIONAL_TESTS}:
        raise InputError(
            f"published splits are exactly {', '.join((TRAIN, *COMPOSITIONAL_TESTS))}, but the annotations "
            f"hold {', '.join(in_order(members)) or 'no split'}. Give the folder of Charades-CG or "
            "ActivityNet-CG, or set the split's source to given"
        )


def _strata(members: Members, parses: Mapping[str, Parse] | None) -> Strata:
    """List what training must keep of each item: its classes, or what compositional tests take as seen."""
    if parses is None:
        return {
            item: [e.label for e in item.events] if isinstance(item, Clip) else [] for item in members[TRAIN]
        }

    def parsed(split: str) -> dict[Query | Clip, Parse]:
        return {item: parses[item.sentence] for item in members.get(split, []) if isinstance(item, Query)}

    needs = {
        fact
        for split in COMPOSITIONAL_TESTS
        for parse in parsed(split).values()
        for fact in needs_of(parse, split)
    }
    return {item: needs.intersection(facts_of(parse)) for item, parse in parsed(TRAIN).items()}


def _take_from_train(
    dataset: Dataset, members: Members, strata: Strata, name: str, share: float, seed: int
) -> None:
    train = {item: set(strata[item]) for item in members[TRAIN]}
    members[TRAIN], members[name] = hold_out(dataset, train, share, seed)
    if not members[name] and dataset.queries:
        # On a small part of a benchmark, every video is the last to show something. The splits' claims are
        # about the annotations, so they still hold where a missing training video shows the same.
        missing = set().union(*(own for item, own in train.items() if dataset.videos[item.video].problem))
        members[TRAIN], members[name] = hold_out(
            dataset, {i: own - missing for i, own in train.items()}, share, seed
        )
    if not members[name]:
        usable = {item.video for item in train if not dataset.videos[item.video].problem}
        raise InputError(
            f"too few videos for a '{name}' split: none of the {len(usable)} usable training videos "
            "can be spared. Copies and videos of one group move together, unreadable videos "
            "do not count, and training keeps each class and all that a compositional test takes as seen. "
            "Add videos, or name the splits in a split column"
        )
