import json
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from momentgraph.cli.splits import app
from momentgraph.datasets.annotations import read_queries
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.splits.balance import without_easy
from momentgraph.splits.folder import split_files
from momentgraph.splits.generate import generate
from momentgraph.splits.records import Splits
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError
from support import splits_reference as reference
from support.corpus import make_dataset, write_csv

CORPUS = make_dataset()
OPTIONS = ["--shares", "60,20,15,5", "--max-item-share", "0.1", "--seed", "3"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("corpus") / "moments.csv", CORPUS.queries)


@pytest.fixture(scope="module")
def made(table):
    run("make", table, "--out", table.parent / "splits", *OPTIONS)
    return table.parent / "splits"


@pytest.mark.parametrize("typed", [False, True])
def test_an_outside_reading_finds_every_promise_kept(made, plain_docs, typed):
    rows = reference.load(made)
    faults, largest_shares = reference.check_novelty(rows, plain_docs(rows), typed)
    assert not any(faults.values()), faults
    assert max(largest_shares) <= 0.1


def test_sizes_follow_the_shares_and_every_query_is_accounted_for(made, table):
    audit = json.loads((made / "report/audit.json").read_bytes())
    train, val, *tests = (len(rows) for rows in reference.load(made).values())
    total = len(read_queries([table]).queries)
    shares = [size / (train + val + sum(tests)) for size in (train + val, *tests)]
    assert shares == pytest.approx([0.6, 0.2, 0.15, 0.05], rel=0.1)
    assert val / (train + val) == pytest.approx(0.1, abs=0.01)
    assert train + val + sum(tests) + sum(audit["removed"].values()) == total


def test_each_novel_query_names_what_training_lacks(made, plain_docs):
    rows = reference.load(made)
    docs = plain_docs(rows)
    training = [docs[row[1]] for row in rows["train"] + rows["val"]]
    seen = {pair for doc in training for pair in reference.pairs(doc, typed=True)}
    lemmas = {token.lemma_ for doc in training for token in doc}
    for entry in json.loads((made / "novel_composition.json").read_bytes()).values():
        for sentence, label in zip(entry["sentences"], entry["novels"], strict=True):
            named = {(kind, *pair) for kind, pairs in label.items() for pair in pairs}
            assert named and named <= reference.pairs(docs[sentence], typed=True) - seen
    for entry in json.loads((made / "novel_word.json").read_bytes()).values():
        for sentence, label in zip(entry["sentences"], entry["news"], strict=True):
            named = {word for words in label.values() for word in words}
            assert named and named <= {token.lemma_ for token in docs[sentence]} - lemmas


def test_another_process_and_row_order_give_the_same_bytes(made, tmp_path):
    table = write_csv(tmp_path / "moments.csv", random.Random(1).sample(CORPUS.queries, len(CORPUS.queries)))
    command = [Path(sys.executable).with_name("momentgraph"), "splits", "make", table, *OPTIONS]
    subprocess.run(
        [*command, "--out", tmp_path / "out"], check=True, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    ours, theirs = contents(made), contents(tmp_path / "out")
    assert [path.name for path in ours if ours[path] != theirs[path]] == ["recipe.json"]  # the input's hash


def test_seeds_differ_and_groups_stay_on_one_side(parses_of):
    videos = {name: replace(video, group=str(int(name[1:]) // 2)) for name, video in CORPUS.videos.items()}
    dataset, parses = replace(CORPUS, videos=videos), parses_of(CORPUS)
    group = {query.id: videos[query.video].group for query in dataset.queries}
    first, second = (
        generate(dataset, SplitSettings(source="regenerated", seed=seed, max_item_share=0.2), parses)
        for seed in (0, 1)
    )
    train, val, *tests = ({group[id] for id in ids} for ids in first.members.values())
    assert train.isdisjoint(val) and (train | val).isdisjoint(set().union(*tests))
    assert first.members["train"] != second.members["train"]


def test_the_audit_of_the_written_files_is_the_one_that_make_wrote(made):
    written, found = (
        json.loads((made / "report/audit.json").read_bytes()),
        json.loads(run("audit", made, "--json")),
    )
    assert all(found[part] == written[part] for part in ("counts", "overlaps", "novelty"))
    assert found["source"] == "regenerated"
    assert [own["novel_pair"] for own in found["novelty"].values()][:2] == [0, 100]
    assert (made / "report/audit.png").read_bytes().startswith(b"\x89PNG")


def test_both_layouts_read_back_with_every_span_and_group(tmp_path):
    query = Query("q", "abcdefghijk_0.0_150.0", "Le café opens.", ((0.0, 2.0), (8.0, 9.5)))
    dataset = Dataset({query.video: Video(query.video, 150.0, group="abcdefghijk")}, (query,))
    for name, text in split_files(dataset, Splits("given", {"train": ("q",)})):
        path = tmp_path / Path(name).name
        path.write_text(text, encoding="ascii")
        back = read_queries([path])
        assert (back.videos, [replace(q, id="q", split=None, qid=None) for q in back.queries]) == (
            dataset.videos,
            [query],
        )


def test_easy_queries_are_those_that_a_blind_guess_matches():
    # The best constant is 0 to 0.3: it hits three moments, and no other interval hits more or fits better.
    spans = {"usual": (0, 30), "usual too": (0, 30), "shorter": (0, 20), "whole": (2, 97), "long": (15, 100)}
    queries = [Query(name, "v", name, (span,)) for name, span in spans.items()]
    queries += [Query("unknown duration", "w", "", ((0, 5),))]
    dataset = Dataset({"v": Video("v", 100.0), "w": Video("w")}, tuple(queries))
    removed = {query.id for query in queries} - {query.id for query in without_easy(dataset, queries, 0.9)}
    assert removed == {"usual", "usual too", "whole"}


@pytest.mark.parametrize("queries", [CORPUS.queries[:1], CORPUS.queries[:12]])
def test_a_small_corpus_gets_an_explanation_and_no_files(tmp_path, queries):
    with pytest.raises(InputError, match="too small"):
        run("make", write_csv(tmp_path / "few.csv", queries), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_files_that_are_not_ours_are_never_overwritten(tmp_path, table, made):
    (tmp_path / "train.json").write_text("mine")
    with pytest.raises(InputError, match=r"train\.json exists"):
        run("make", table, "--out", tmp_path)
    with pytest.raises(InputError, match="replaced by its own splits"):
        run("make", made, "--out", made)
    assert contents(tmp_path) == {Path("train.json"): b"mine"}


@pytest.mark.parametrize("shares", ["1,2,3", "1,2,3,0", "a,b,c,d", "1,2,3,nan", ""])
def test_bad_shares_are_explained(tmp_path, table, shares):
    with pytest.raises(InputError, match="four positive numbers"):
        run("make", table, "--out", tmp_path, "--shares", shares)


def test_charades_sta_needs_durations(tmp_path):
    (tmp_path / "sta.txt").write_text("A 0 1##a dog runs\n")
    with pytest.raises(InputError, match="--durations"):
        run("make", tmp_path / "sta.txt", "--out", tmp_path / "out")
