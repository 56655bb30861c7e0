"""What holds for every corpus and seed."""

import random
from dataclasses import replace
from itertools import chain, combinations

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from momentgraph.datasets.records import Clip, Dataset, Event, Query, Video
from momentgraph.language.records import Frame, Pair, Parse
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.settings import Shares, SplitSettings
from momentgraph.utils.errors import InputError

SEED = st.integers(0, 2**32)
TIE = st.sampled_from([None] * 8 + ["a", "b", "c"])
PROBLEM = st.sampled_from([None] * 7 + ["has no file"])
VIDEOS = st.lists(st.tuples(TIE, TIE, PROBLEM, st.integers(1, 3)), min_size=8, max_size=20)


def dataset_of(videos, task, splits=None):
    """From each video's content, group, problem, and number of queries or class."""
    records, queries, clips = {}, [], []
    for number, (content, group, problem, count) in enumerate(videos):
        name, split = f"v{number}", splits and splits[number]
        records[name] = Video(name, 10.0, sha256=content, group=group, problem=problem)
        queries += [Query(f"{name}#{n}", name, "a dog", ((n, n + 1),), split) for n in range(count)]
        clips.append(Clip(name, (str(count),), (Event(str(count), (0, 1)),), split))
    return Dataset(records, clips=tuple(clips)) if task == "events" else Dataset(records, tuple(queries))


def backwards(dataset):
    return Dataset(dict(reversed(dataset.videos.items())), dataset.queries[::-1], dataset.clips[::-1])


def has_leak(dataset, members):
    videos = {item.id: dataset.videos[item.video] for item in dataset.items}
    sides = {"train": set(), "val": set(), "test": set()}
    for split, own in members.items():
        marks = ((key, getattr(videos[item], key)) for item in own for key in ("id", "sha256", "group"))
        sides.get(split, sides["test"]).update(mark for mark in marks if mark[1])
    return any(one & other for one, other in combinations(sides.values(), 2))


def split_if_large_enough(*arguments):
    try:
        return assign_splits(*arguments)
    except InputError as error:
        assert str(error).startswith(("too few videos", "the corpus is too small"))
        assume(False)


@given(VIDEOS, st.sampled_from(["events", "grounding"]), SEED, st.floats(0.05, 0.5))
def test_random_splits_hold_each_item_once_leak_nothing_and_repeat(videos, task, seed, share):
    dataset, options = dataset_of(videos, task), SplitSettings(seed=seed, test_share=share)
    members = split_if_large_enough(dataset, options).members
    assert list(members) == ["train", "val", "test"] and all(members.values())
    assert sorted(chain(*members.values())) == sorted(item.id for item in dataset.items)
    assert not has_leak(dataset, members)
    assert members == assign_splits(backwards(dataset), options).members
    usable = [clip for clip in dataset.clips if not dataset.videos[clip.video].problem]
    assert {c.labels for c in usable if c.id in members["train"]} == {clip.labels for clip in usable}


@given(VIDEOS, st.data())
def test_given_splits_are_refused_if_they_leak_and_else_kept(videos, data):
    names = st.sampled_from(["train"] * 6 + ["val", "test", "hard"])
    splits = ["train", "val", "test", *(data.draw(names) for _ in videos[3:])]
    dataset = dataset_of(videos, "grounding", splits)
    members = {s: tuple(sorted(query.id for query in dataset.queries if query.split == s)) for s in splits}
    try:
        assert assign_splits(dataset, SplitSettings()).members == members
        assert not has_leak(dataset, members)
    except InputError as error:
        assert "both sides" in str(error) and has_leak(dataset, members)


def test_a_large_leaking_group_is_named_by_a_few_videos_of_each_side():
    dataset = dataset_of([(None, "a", None, 1)] * 1000, "events", ["train"] * 999 + ["test"])
    with pytest.raises(
        InputError, match=r"\n  v0 in train( and v\d+ in train){4} and v999 in test and 994 more$"
    ):
        assign_splits(dataset, SplitSettings())


def parse_of(sentence):
    verb, noun = words = tuple(sentence.split())
    pair = Pair("dobj", verb, noun, "VERB NOUN", clear=True)
    return Parse(words, (Frame((verb,), ((noun,),)),), words, ("VERB", "NOUN"), (0, 1), (pair,))


def corpus_of(seed):
    """Sentences of a verb and a noun with a long tail. Some videos are tied, and some rows come twice."""
    rng, videos, queries = random.Random(seed), {}, []
    for name in map(str, range(70)):
        content, group = (rng.choice([None] * 30 + [*"abcde"]) for _ in range(2))
        videos[name] = Video(name, 30.0, sha256=content, group=group)
        for _ in range(rng.randint(1, 2)):
            (noun,), start = rng.choices(range(30), [1 / rank for rank in range(1, 31)]), rng.randrange(20)
            sentence = f"verb{rng.randrange(4)} noun{noun}"
            queries.append(Query(f"q{len(queries)}", name, sentence, ((start, start + rng.randint(2, 10)),)))
    return Dataset(videos, (*queries, *(replace(query, id=f"{query.id} again") for query in queries[:3])))


@settings(max_examples=10)
@given(SEED.map(corpus_of), SEED)
def test_regenerated_splits_keep_their_claims_account_for_every_query_and_repeat(dataset, seed):
    shares = Shares(train=70, test_trivial=12, novel_composition=12, novel_word=6)
    options = SplitSettings(source="regenerated", seed=seed, shares=shares, max_item_share=0.3)
    parses = {query.sentence: parse_of(query.sentence) for query in dataset.queries}
    splits, queries = split_if_large_enough(dataset, options, parses), {q.id: q for q in dataset.queries}

    def rows(found):
        return {s: sorted(repr(replace(queries[q], id="")) for q in own) for s, own in found.members.items()}

    kept = list(chain(*rows(splits).values()))
    assert len(set(kept)) == len(kept) == len(queries) - sum(splits.removed.values())
    assert not has_leak(dataset, splits.members)
    assert rows(splits) == rows(assign_splits(backwards(dataset), options, parses))

    pairs = {s: {parses[queries[q].sentence].words for q in own} for s, own in splits.members.items()}
    met = pairs["train"] | pairs["val"]
    assert all(pairs.values())
    assert pairs["test_trivial"] <= pairs["train"]
    assert pairs["novel_composition"].isdisjoint(met)
    assert set(chain(*pairs["novel_composition"])) <= set(chain(*pairs["train"]))
    assert all(set(pair) - set(chain(*met)) for pair in pairs["novel_word"])
