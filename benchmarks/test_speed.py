"""The benchmark's table, and its cheapest feature."""

import numpy as np
import pytest

from benchmarks.speed import __main__ as speed
from benchmarks.speed import scoring
from benchmarks.speed.bench import Bench
from benchmarks.speed.sides import Timing, Unavailable, scaled
from benchmarks.speed.table import BEGIN, END, Row, Table, lowest_cosine

FEATURES = ("first", "second")


class CpuBench:
    is_gpu = False


@pytest.fixture
def page(tmp_path):
    (path := tmp_path / "speed.md").write_text(f"Before.\n\n{BEGIN}\n{END}\n\nAfter.\n")
    return path


def row(seconds):
    return Row("1 clip", "Python", Timing(seconds, 1))


def rows_of(page):
    """Each row's feature and our seconds."""
    lines = (line.split(" | ") for line in page.read_text().splitlines() if line.startswith("| `"))
    return [(cells[0].strip("| `"), cells[4]) for cells in lines]


def test_a_row_derives_its_figures_and_marks_a_scaled_peer():
    theirs = scaled(Timing(20, 5.125, gpu_peak_gb=2), 10)
    cells = Row("10 clips", "stage", Timing(50, 2), "package", theirs, "", 4e13, 1e12, 0.031).cells()
    assert cells[2:] == ["package", "50.0", "200†", "4.0†", "2.00", "5.12 + 2.00", "80% of 1,000", "3.1%", ""]


def test_agreement_is_the_worst_row_of_the_part_that_the_peer_read():
    ours = [np.array([[2.0, 0], [0, 1]]), np.array([[-1.0, 0]])]
    assert lowest_cosine(ours, [np.array([[1.0, 0], [3, 4]])]) == "cosine 0.80000"


def test_a_rerun_keeps_the_prose_and_the_other_features_of_the_same_machine(page):
    table = Table(page, "On A.", FEATURES)
    table.replace("second", [row(2), "A note."])
    table.replace("first", [row(1), row(3), "An old note."])
    Table(page, "On A.", FEATURES).replace("first", [row(4)])
    assert rows_of(page) == [("first", "4.00"), ("second", "2.00")]
    assert page.read_text().startswith(f"Before.\n\n{BEGIN}\n\nOn A.\n")
    assert page.read_text().endswith(f"|\n\n- `second`: A note.\n\n</details>\n\n{END}\n\nAfter.\n")

    Table(page, "On B.", FEATURES).replace("first", [row(5)])
    assert rows_of(page) == [("first", "5.00")]
    assert "note" not in page.read_text()


def test_the_page_opens_with_each_leading_features_largest_row_and_gives_no_row_twice(page):
    features = ("splits", "visa", "hschg")
    Table(page, "On A.", features).replace("visa", [row(9), row(1200), Row("", "stage", Timing(5000, 1))])
    Table(page, "On A.", features).replace("splits", [row(2)])
    assert rows_of(page) == [("visa", "1,200"), ("splits", "2.00"), ("visa", "9.00"), ("visa", "5,000")]


def test_a_page_that_lost_its_end_marker_is_left_alone(page):
    page.write_text(f"{BEGIN}\nProse.\n")
    with pytest.raises(SystemExit, match="lacks the line"):
        Table(page, "On A.", FEATURES)


def test_finished_rows_outlast_what_is_missing_and_what_fails(page, monkeypatch):
    def first(bench):
        yield row(1)
        raise Unavailable("it needs spaCy")

    def second(bench):
        yield row(2)
        assert rows_of(page) == [("first", "1.00"), ("second", "2.00")], "a row is saved as it finishes"
        raise ValueError

    monkeypatch.setattr(speed, "FEATURES", {"first": first, "second": second})
    assert speed.run(CpuBench(), Table(page, "On A.", FEATURES), only=None) == ["second"]
    assert rows_of(page) == [("first", "1.00"), ("second", "2.00")]
    assert (
        "- `first`: The rest is left out: it needs spaCy.\n- `second`: Failed, with ValueError.\n"
        in page.read_text()
    )


def test_the_scores_and_their_plain_loops_agree_from_processes_of_their_own(tmp_path):
    rows = list(scoring.python_rows(Bench(tmp_path, is_tiny=True)))
    assert [own.input for own in rows] == ["20 clips", "200 clips", "20 spans", "200 spans"]
    for own in rows:
        assert own.ours.result == pytest.approx(own.theirs.result)
        assert 0.01 < own.theirs.peak_gb < 0.2  # NumPy alone, whatever the test's own process has loaded
