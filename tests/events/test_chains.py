import math
from itertools import product

import numpy as np
import pytest
import torch

from momentgraph.models.hschg_plus.chains import ClassChains, count_steps, exclusion, rivals
from momentgraph.models.hschg_plus.class_vectors import ClassCurves
from momentgraph.models.hschg_plus.peaks import SEEN_WEIGHTS, choose_share, peaks

LABELS = [np.array([[0, 1, 1, 0, 1], [0, 0, 0, 0, 0]], bool).T, np.array([[1, 0, 0], [0, 0, 1]], bool).T]


def test_steps_are_counted_over_all_classes():
    assert count_steps(LABELS).tolist() == [[5, 2, 0], [0, 1, 2], [0, 1, 1], [3, 1, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_the_log_odds_equal_a_sum_over_every_path(seed):
    torch.manual_seed(seed)
    chains, evidence = ClassChains(), 3 * torch.randn(2, 5, 2)
    chains.calibrate(LABELS)
    rates = (chains.counts / chains.counts.sum(dim=1, keepdim=True)).tolist()
    ours = chains.log_odds(evidence, torch.arange(5) < torch.tensor([[5], [3]]))
    for (clip, length), label in product(enumerate([5, 3]), range(2)):
        sums, own = np.zeros((length, 2)), evidence[clip, :, label].tolist()
        for path in product(range(3), repeat=length):
            steps = zip((3, *path), path, own, strict=False)
            weight = math.prod(rates[a][b] * math.exp(value * (b == 1)) for a, b, value in steps)
            sums[range(length), [int(state == 1) for state in path]] += weight
        assert ours[clip, :length, label].tolist() == pytest.approx(np.log(sums[:, 1] / sums[:, 0]), abs=1e-4)


def test_full_rivalry_is_a_softmax_with_the_background():
    odds = torch.tensor([[0.5, -1.0, 2.0], [25.0, 3.0, -40.0]])
    shares = torch.nn.functional.pad(odds, (0, 1)).double().softmax(dim=1)[:, :-1]
    torch.testing.assert_close(odds - rivals(odds), shares.logit().float(), atol=1e-4, rtol=0)


def test_exclusion_runs_from_chance_to_never_together():
    assert exclusion([np.array(list(product([False, True], repeat=3)))]) == 0
    assert exclusion([np.eye(3, dtype=bool)]) == 1


def test_one_clear_frame_outweighs_many_faint_ones_with_the_same_mean():
    cosines = torch.zeros(1, 9, 2, 2)
    cosines[0, :, 0], cosines[0, 4, 1] = 1 / 3, 3
    curves = ClassCurves(None, cosines, torch.ones(1, 2, dtype=torch.bool), None)
    faint, clear = peaks([curves], torch.ones(1, 9, dtype=torch.bool))[0].T
    assert faint.tolist() == pytest.approx([sum(SEEN_WEIGHTS) / 3] * 9)
    assert (clear > faint).all() and clear.argmax() == 4


def test_the_peaks_get_no_share_where_they_mislead():
    true = np.random.default_rng(0).random((200, 6)) < 0.2
    assert choose_share(1.0 * true, -9.0 * true, true) == 0
    assert choose_share(1.0 * true, 2.0 * true, true) == 0.75
