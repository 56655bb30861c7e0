"""The generator and the audit on the whole of Charades. Expected values come from an independent audit."""

import pytest

from momentgraph.datasets.annotations import read_queries
from momentgraph.report.audit import audit_with_baselines
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.audit import audit_splits
from momentgraph.splits.folder import read_folder, split_files
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.files import write_text
from support import splits_reference as reference


@pytest.fixture(scope="module")
def charades(shared_data):
    folder = shared_data / "annotations/charades"
    return read_queries([*folder.glob("charades_sta_*.txt")], [*folder.glob("Charades_v1_*.csv")])


@pytest.fixture(scope="module")
def parses(charades, parses_of):
    return parses_of(charades)


def test_regenerated_charades_keeps_every_promise(charades, parses, plain_docs, tmp_path):
    for name, text in split_files(
        charades, assign_splits(charades, SplitSettings(source="regenerated"), parses)
    ):
        write_text(tmp_path / name, text)
    rows = reference.load(tmp_path)
    docs = plain_docs(rows)
    for typed in (False, True):
        faults, largest_shares = reference.check_novelty(rows, docs, typed)
        assert not any(faults.values()), faults
        assert max(largest_shares) <= 0.05
    train, val, *tests = map(len, rows.values())
    assert [train + val, *tests] == pytest.approx([8281, 3096, 3442, 695], rel=0.1)
    trivial, novel, _ = reference.blind_recalls(rows, docs, reference.LIGHT_VERBS).values()
    assert abs(trivial[0] - novel[0]) <= 1.5
    assert abs(trivial[1] - novel[1]) <= 3


def test_the_audit_of_charades_cg(shared_data, parses):
    audit = audit_with_baselines(*read_folder(shared_data / "annotations/charades_cg"), parses)
    counts = [(own["videos"], own["queries"], own["ends_after_video"]) for own in audit.counts.values()]
    assert counts == [(3555, 8281, 1255), (1689, 3096, 412), (2480, 3442, 452), (580, 695, 109)]
    assert [overlap["videos"] for overlap in audit.overlaps] == [0, 0, 0, 1337, 304, 114]
    percentages = {
        "novel_pair": [8.9, 63.8, 25.8],
        "novel_pair_with_prepositions": [9.6, 85.9, 36.1],
        "novel_pair_never_together": [5.8, 38.7, 11.7],
        "unseen_lemma": [3.2, 3.4, 96.7],
        "unseen_form": [4.4, 5.9, 96.5],
        "sentence_in_train": [48.2, 0, 0],
    }
    for field, expected in percentages.items():
        assert [getattr(own, field) for own in audit.novelty.values()] == pytest.approx(expected, abs=1.5)
    recalls = {
        "whole video": [0.16, 0.17, 0.86],
        "constant, for miou": [28.55, 19.15, 26.47],
        "constant, for r1_0.5": [30.68, 21.91, 29.35],
        "per verb, for miou": [28.00, 18.22, 24.46],
        "per verb, for r1_0.5": [32.85, 23.21, 28.06],
    }
    for baseline, expected in recalls.items():
        assert [own["r1_0.5"] for own in audit.blind[baseline].values()] == pytest.approx(expected, abs=1)


def test_holding_out_validation_leaves_published_novelty_as_it_was(shared_data, parses):
    dataset, as_published = read_folder(shared_data / "annotations/charades_cg")
    splits = assign_splits(dataset, SplitSettings(source="published"), parses)
    before, after = (audit_splits(dataset, own, parses).novelty for own in (as_published, splits))
    assert len(splits.members["val"]) == pytest.approx(828, abs=5)
    for split in ("test_trivial", "novel_composition"):
        assert after[split].novel_pair == before[split].novel_pair
    assert after["novel_word"].novel_word == before["novel_word"].novel_word
