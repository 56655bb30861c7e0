import pytest
import torch

from momentgraph.models.common.dropout import Dropout


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.99])
def test_each_unit_is_dropped_on_its_own_at_the_rate_and_the_rest_are_scaled(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(100_001, 5))
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (dropped == 0).float().mean(dim=0).tolist() == pytest.approx([rate] * 5, abs=0.006)
    assert torch.corrcoef(dropped.T).triu(1).abs().max() < 0.02


def test_dropout_follows_the_seed_and_rests_in_evaluation():
    layer, x = Dropout(0.5), torch.rand(7, 9)
    first, again = ((torch.manual_seed(1), layer(x))[1] for _ in range(2))
    assert torch.equal(first, again) and not torch.equal(first, layer(x))
    assert torch.equal(layer.eval()(x), x)
