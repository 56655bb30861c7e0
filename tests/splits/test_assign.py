from dataclasses import replace

import pytest

from momentgraph.datasets.records import Clip, Dataset, Event, Query, Video
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError

GIVEN = SplitSettings()


def corpus(splits, **fields_by_video):
    """One query for each video, and both named by their position."""
    names = [f"v{number}" for number in range(len(splits))]
    videos = {name: Video(name, 10.0, **fields_by_video.get(name, {})) for name in names}
    pairs = zip(names, splits, strict=True)
    return Dataset(videos, tuple(Query(name, name, "a dog runs", ((0, 1),), split) for name, split in pairs))


def sizes(splits):
    return [(name, len(ids)) for name, ids in splits.members.items()]


def test_given_splits_are_kept_and_listed_in_order():
    splits = assign_splits(corpus(["zebra", "val", "train", "test"]), GIVEN)
    assert list(splits.members.items()) == [
        ("train", ("v2",)),
        ("val", ("v1",)),
        ("test", ("v3",)),
        ("zebra", ("v0",)),
    ]


def test_validation_comes_from_train():
    splits = assign_splits(corpus(["train"] * 30 + ["test"] * 2), GIVEN)
    assert sizes(splits) == [("train", 27), ("val", 3), ("test", 2)]
    assert splits.members["test"] == ("v30", "v31")


@pytest.mark.parametrize(
    ("split", "source"), [(None, "random videos, seed 0"), ("train", "given, with test")]
)
def test_a_test_split_is_held_out_where_none_is_given(split, source):
    splits = assign_splits(corpus([split] * 50), GIVEN)
    assert sizes(splits) == [("train", 36), ("val", 4), ("test", 10)]
    assert splits.source.startswith(source)


def test_the_seed_matters_and_row_order_does_not():
    dataset = corpus([None] * 50)
    backwards = Dataset(dict(reversed(dataset.videos.items())), dataset.queries[::-1])
    assert assign_splits(dataset, GIVEN) == assign_splits(backwards, GIVEN)
    assert assign_splits(dataset, GIVEN).members != assign_splits(dataset, SplitSettings(seed=1)).members


@pytest.mark.parametrize("seed", range(10))
def test_copies_and_groups_stay_together_even_through_each_other(seed):
    ties = {"v0": {"sha256": "a"}, "v1": {"sha256": "a", "group": "g"}, "v2": {"group": "g"}}
    splits = assign_splits(corpus([None] * 12, **ties), SplitSettings(seed=seed, test_share=0.4))
    assert sum(not ties.keys().isdisjoint(ids) for ids in splits.members.values()) == 1


@pytest.mark.parametrize("tie", [{"sha256": "a"}, {"group": "g"}])
@pytest.mark.parametrize("sides", [("train", "test"), ("train", "val"), ("val", "test")])
def test_a_leak_is_refused_by_name(tie, sides):
    with pytest.raises(InputError, match=f"v0 in {sides[0]} and v1 in {sides[1]}"):
        assign_splits(corpus([*sides, "train", "train"], v0=tie, v1=tie), GIVEN)


def test_test_splits_may_share_a_video():
    dataset = corpus(["easy", "hard", "train", "val"], v0={"group": "g"}, v1={"group": "g"})
    assert assign_splits(dataset, GIVEN).tests == ["easy", "hard"]


@pytest.mark.parametrize("seed", range(5))
def test_unreadable_videos_stay_in_tests_and_out_of_validation(seed):
    broken = {f"v{number}": {"problem": "is missing"} for number in range(2, 10)}
    splits = assign_splits(corpus(["train"] * 9 + ["test"], **broken), SplitSettings(seed=seed))
    assert splits.members["val"] in [("v0",), ("v1",)]
    assert splits.members["test"] == ("v9",)


@pytest.mark.parametrize("seed", range(5))
def test_each_class_keeps_a_training_video(seed):
    labels = [*"abcdefg", "h", "h", "h"]
    clips = tuple(Clip(f"v{n}", (label,), (Event(label, (0, 1)),)) for n, label in enumerate(labels))
    dataset = Dataset({clip.video: Video(clip.video, 10.0) for clip in clips}, clips=clips)
    train = assign_splits(dataset, SplitSettings(seed=seed, test_share=0.1)).members["train"]
    assert {labels[int(video[1:])] for video in train} == set(labels)


@pytest.mark.parametrize(
    ("splits", "source", "message"),
    [
        ([None, None], "given", "too few videos"),
        (["train", "test"], "given", "too few videos"),
        (["test", "val"], "given", "no row is in the split 'train'"),
        (["train", None], "given", "lack one:\n  v1"),
        (["train", "train", "test"], "published", "published splits are exactly"),
        (["train", "val", "test_trivial", "novel_composition", "novel_word"], "published", "hold train, val"),
        ([None] * 9, "regenerated", "only sentences"),
    ],
)
def test_impossible_requests_are_explained(splits, source, message):
    with pytest.raises(InputError, match=message):
        assign_splits(corpus(splits), SplitSettings(source=source))


@pytest.mark.parametrize("seed", range(5))
def test_validation_never_takes_what_a_compositional_test_needs(seed, parses_of):
    rows = {
        "A man pulls a rope.": "train",
        "A man leads a horse.": "train",
        "A man opens a door.": "train",
        "A man eats a cake.": "train",
        "A man pulls a horse.": "novel_composition",
        "The man opens a door.": "test_trivial",
        "The man eats a sandwich.": "novel_word",
    }
    dataset = corpus(list(rows.values()))
    queries = tuple(replace(query, sentence=text) for query, text in zip(dataset.queries, rows, strict=True))
    dataset = replace(dataset, queries=queries)
    settings = SplitSettings(source="published", seed=seed, validation_share=0.9)
    splits = assign_splits(dataset, settings, parses_of(dataset))
    assert (splits.source, splits.members["val"]) == ("published", ("v3",))
