"""The benchmarks' conventions, on generated cases and, where they are at hand, on the official outputs.

The official outputs also check `reference`, from which the generated cases take their expected values.
"""

import json
from itertools import product

import numpy as np
import pytest

from momentgraph import score_events, score_grounding
from momentgraph.metrics.grounding import best_iou
from tests.metrics import reference

BACKGROUND, DOG, BELL = 67, 16, 57
# Every way for one class to fill the ten seconds of an OV-AVEBench video.
LABELS = np.array(list(product([BACKGROUND, DOG], repeat=10)))
MISTAKES = {
    "none": lambda true, random: true,
    "all background": lambda true, random: np.full_like(true, BACKGROUND),
    "all event": lambda true, random: np.full_like(true, DOG),
    "wrong class": lambda true, random: np.where(true == DOG, BELL, true),
    "late": lambda true, random: np.roll(true, 1, axis=1),
    "inverted": lambda true, random: DOG + BACKGROUND - true,
    "stray seconds": lambda true, random: np.where(random.random(true.shape) < 0.2, BELL, true),
    "any class": lambda true, random: random.integers(68, size=true.shape),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_event_scores_of_every_ten_second_labelling(mistake):
    predicted = MISTAKES[mistake](LABELS, np.random.default_rng(0))
    expected = reference.event_scores(predicted.tolist(), LABELS.tolist())
    assert score_events(predicted, LABELS) == pytest.approx(expected)


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.7])
def test_a_tie_at_a_threshold_is_decided_by_float64_with_no_tolerance(threshold):
    true = np.random.default_rng(0).uniform(0.5, 90, (300, 2)).cumsum(axis=1).round(1)
    predicted = np.column_stack([true[:, 0], true[:, 0] + threshold * (true[:, 1] - true[:, 0])]).round(2)
    expected = reference.float_scores(predicted.tolist(), true.tolist())
    assert 0 < expected[f"r1_{threshold}"] < 100  # all are exact ties on paper, and rounding parts them
    assert score_grounding(predicted, true) == pytest.approx(expected)


def test_reversed_outlying_and_ordinary_spans_score_as_in_vslnet():
    random = np.random.default_rng(0)
    true = random.uniform(0.1, 15, (500, 2)).cumsum(axis=1).round(2)
    predicted = true + random.normal(0, 4, true.shape)
    assert best_iou(predicted, true).tolist() == list(map(reference.float_iou, predicted, true))


def test_event_scores_match_the_official_code(shared_data):
    golden = json.loads((shared_data / "golden" / "events.json").read_text())
    for case, score in product(golden["cases"], [score_events, reference.event_scores]):
        scores = score([case["pred"]], [case["label"]])
        for name in ("acc", "seg", "eve"):
            assert scores[name] / 100 == pytest.approx(case[name], abs=1e-6)
    for group, expected in golden["aggregate"].items():
        cases = [case for case in golden["cases"] if group in ("total", case["group"])]
        scores = score_events(np.array([c["pred"] for c in cases]), np.array([c["label"] for c in cases]))
        assert len(cases) == expected["n"]
        for name, value in expected["per_video"].items():
            assert scores[name] / 100 == pytest.approx(value)


def test_grounding_scores_match_vslnet(shared_data):
    for case in json.loads((shared_data / "golden" / "grounding.json").read_text())["cases"]:
        assert best_iou(case["pred"], case["gt"]) == pytest.approx(case["raw_gt"]["iou"], abs=1e-9)
        for score in (score_grounding, reference.float_scores):
            assert score(case["pred"], case["gt"]) == pytest.approx(case["raw_gt"]["vslnet"], abs=1e-8)
