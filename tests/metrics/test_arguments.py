"""What people really pass to the public scores gives the right value or a clear error."""

import numpy as np
import pytest
import torch

from momentgraph import score_events, score_grounding

NAN = float("nan")
LABELS = [[0, 0, 1], [1, 1, 1]], [[0, 0, 1], [1, 1, 0]]
SPANS = [[0, 5], [2, 4]], [[0, 10], [2, 4]]


class Frame:
    """Like a data frame, it counts rows but gives columns."""

    def __init__(self, rows):
        self.rows = np.array(rows)

    def __array__(self, dtype=None, copy=None):
        return self.rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, column):
        return self.rows[:, column]


FORMS = {
    "frame": Frame,
    "generator": iter,
    "tensor": torch.tensor,
    "float tensor": torch.Tensor,
    "list of tensors": lambda rows: list(torch.tensor(rows)),
    "lists of scalar tensors": lambda rows: [list(row) for row in torch.Tensor(rows)],
    "unsigned": lambda rows: np.array(rows, np.uint8),
    "objects": lambda rows: np.array(rows, object),
    "text": lambda rows: np.array(rows, str),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_the_same_values_scores_the_same(form):
    # The first video is perfect. The second has F1 4/5 and 0 by segment, and 1 and 0 by event.
    assert score_events(*map(form, LABELS)) == pytest.approx(
        {"acc": 250 / 3, "seg": 70, "eve": 75, "avg": 685 / 9}
    )
    assert score_grounding(*map(form, SPANS)) == {"r1_0.3": 100, "r1_0.5": 100, "r1_0.7": 50, "miou": 75}


@pytest.mark.parametrize(
    ("predicted", "true", "message"),
    [
        ([[0, 1], [NAN, 1]], [[0, 1], [0, 1]], "video 1: .*whole numbers.*got nan"),
        ([[0, 1]], [[0, float("inf")]], "got inf"),
        ([[0.25, 0.75]], [[0, 1]], "got 0.25"),
        ([[None, 1]], [[0, 1]], "got None"),
        ([["0", "1"]], [[0, 1]], "got '0'"),
        ([["dog", NAN]], [["dog", "other"]], "all whole numbers or all names"),
        (np.zeros((1, 2, 3)), [[0, 1]], r"one id a segment; got \(2, 3\)"),
        ([0, 1], [0, 1], "one id a segment"),
        ([[]], [[]], "one id a segment"),
        ({0: [0]}, [[0]], "predicted must be a list or an array"),
    ],
)
def test_what_is_no_class_id_is_refused(predicted, true, message):
    with pytest.raises(ValueError, match=message):
        score_events(predicted, true)


@pytest.mark.parametrize("guess", [None, [NAN, NAN], [0, NAN], [4, 0], [2, 2], [0, float("inf")]])
def test_a_prediction_that_is_no_span_is_a_miss(guess):
    assert set(score_grounding([guess, [0, 4]], [[0, 4], [0, 4]]).values()) == {50}


@pytest.mark.parametrize(
    ("predicted", "true", "message"),
    [
        ([[0, 1]] * 3, [[[0, 1], [2, 3]], [5, 2], [0, 1]], r"true\[1\] .*no end before its start"),
        ([[0, 1]], [[0, NAN]], r"true\[0\] must be finite"),
        ([[0, 1]], [[]], r"true\[0\] must be one or more"),
        ([[0, 1], []], [[0, 1]] * 2, r"predicted\[1\] must be one \(start, end\) pair"),
        ([[0, 1, 0.9]], [[0, 1]], r"predicted\[0\] must be one"),
        ([[[0, 1], [2, 3]]], [[0, 1]], r"predicted\[0\] must be one"),
        ([0, 1], [0, 1], r"predicted\[0\] must be one"),
        ([[0, 1]], {(0, 1)}, "true must be a list or an array"),
    ],
)
def test_what_is_no_list_of_spans_is_refused(predicted, true, message):
    with pytest.raises(ValueError, match=message):
        score_grounding(predicted, true)
