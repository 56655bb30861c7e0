"""Which moments a row stands for."""

import numpy as np
import pytest

from momentgraph.extractors.base import Pictures, Tower
from momentgraph.features.runner import prepared_rows
from momentgraph.features.stream import Stream
from momentgraph.media.source import Source
from momentgraph.tasks.events.examples import scored_segments
from momentgraph.utils.intervals import time_grid
from support.media import grey, write_media


@pytest.mark.parametrize(("count", "expected"), [(1, [[4], [12], [17]]), (2, [[2, 6], [10, 14], [17, 17]])])
def test_a_row_shows_the_middle_of_each_of_its_parts(tmp_path, count, expected):
    path = write_media(tmp_path / "a.mp4", [grey(12 * number) for number in range(18)], rate=8)
    tower = Tower(
        Pictures(count), lambda frames: [round(np.mean(frame) / 12) for frame in frames], build=None
    )
    times, numbers = zip(*prepared_rows(Source(path), tower, 1.0), strict=True)
    assert (np.array(times).tolist(), list(numbers)) == ([[0, 1], [1, 2], [2, 2.25]], expected)


@pytest.mark.parametrize(("duration", "step", "rows"), [(3.0004, 1, 3), (3.01, 1, 4), (2.1, 0.3, 7)])
def test_a_rounded_duration_opens_no_row(duration, step, rows):
    times = time_grid(duration, step)
    assert (len(times), times[-1, 1]) == (rows, duration)


@pytest.mark.parametrize(
    ("duration", "end"), [(0.2, 0.2), (10.02, 10), (10.49, 10), (10.5, 10.5), (10.9, 10.9)]
)
def test_a_last_segment_is_scored_from_half_a_step(duration, end):
    assert scored_segments(duration, 1.0)[-1, 1] == end


def test_rows_join_another_grid_in_proportion_to_their_overlap():
    stream = Stream(time_grid(5, 2), np.float32([[0], [4], [10]]))
    spans = np.array([[1.5, 3.5], [2, 4], [3.75, 5], [4.5, 9]])
    assert stream.on_grid(spans)[:, 0].tolist() == pytest.approx([3, 4, 8.8, 10])
