"""The recipe for the headline tables' data gives the files that they were measured on."""

import csv
import json

import h5py
import numpy as np
import pytest

from benchmarks.charades_data import action_rows, cut_splits, write_features
from benchmarks.folds import DATA
from support.hub_models import save_clip
from support.media import noise_clip


@pytest.mark.skipif(not (DATA / "charades_clip").is_dir(), reason="needs third-party data")
def test_the_splits_and_actions_follow_from_the_published_annotations(tmp_path):
    charades, measured = DATA / "annotations/charades", DATA / "charades_clip"
    videos = {line.split()[0] for line in (charades / "charades_sta_test.txt").read_text().splitlines()}
    training = cut_splits((DATA / "annotations/charades_cg").glob("*.json"), videos, tmp_path)
    for path in (measured / "splits").iterdir():
        assert json.loads((tmp_path / path.name).read_bytes()) == json.loads(path.read_bytes())
    rows = [list(map(str, row)) for row in action_rows(charades, videos, training)]
    assert rows == list(csv.reader((measured / "actions.csv").read_text().splitlines()))[1:]


def test_the_archive_has_a_unit_row_for_each_second(tmp_path, monkeypatch):
    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path / "cache"))
    tiny_clip = save_clip(tmp_path / "clip")
    write_features([noise_clip(tmp_path / "AB12C.mp4", 3, seed=0, sound=False)], tmp_path, tiny_clip)
    with h5py.File(tmp_path / "features.hdf5") as archive:
        assert list(archive) == ["AB12C"]
        np.testing.assert_allclose(np.linalg.norm(archive["AB12C"], axis=1), [1, 1, 1], atol=2e-3)
