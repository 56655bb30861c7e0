import json

import numpy as np
import pytest
from typer.testing import CliRunner

from momentgraph.cli.main import app
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import write_store
from momentgraph.features.stream import Stream
from momentgraph.utils.errors import InputError
from momentgraph.utils.intervals import time_grid


@pytest.fixture
def compare(tmp_path):
    """Four rows of ours, against an archive of the given rows."""
    ours = Stream(time_grid(4, 1), np.float32([[2, 0], [3, 4], [0, 5], [0, 0]]))
    write_store(tmp_path / "ours/visual", "visual", Identity("a", 1, "", {}, None), [("a", ours)], {})
    (tmp_path / "published").mkdir()

    def run(rows, *options, name="v_a", other="published"):
        np.save(tmp_path / "published" / f"{name}.npy", rows)
        line = ["compare-features", str(tmp_path / "ours"), str(tmp_path / other), *options]
        return CliRunner().invoke(app, line, catch_exceptions=False).stdout

    return run


def test_row_counts_and_each_rows_cosine_are_printed(compare):
    summary, _, *rows = compare([[7, 0], [0, -1]]).splitlines()
    assert summary == "a: 4 rows against 2; cosine mean 0.1500, least -1.0000"
    assert [list(map(float, row.split())) for row in rows] == [
        [0, 1, 0, 1],
        [1, 2, 0, 0.6],
        [2, 3, 1, -1],
        [3, 4, 1, 0],
    ]


def test_two_stores_compare_too(compare):
    (found,) = json.loads(compare([[0]], "--json", other="ours"))
    assert (found["other_rows"], found["matches"], found["cosines"]) == (4, [0, 1, 2, 3], [1, 1, 1, 0])


def test_what_cannot_be_compared_is_named(compare):
    with pytest.raises(InputError, match="no video in common"):
        compare([[1, 0]], name="b")
    with pytest.raises(InputError, match="rows are 2 and 3 wide"):
        compare([[1, 0, 0]])
