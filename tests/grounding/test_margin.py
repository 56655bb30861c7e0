import torch

from momentgraph.models.base import build_model
from momentgraph.models.visa.settings import VisaAsslSettings
from support.examples import WIDTH, WIDTHS, batch_of, queries, randomise


def test_the_model_cannot_learn_to_shrink_its_own_margin():
    """Margins this wide keep every hinge open, so the gradient must be that of a fixed margin."""
    gradients = []
    for soft_margin in (True, False):
        settings = VisaAsslSettings(width=WIDTH, heads=2, margin=1000, soft_margin=soft_margin)
        model = randomise(build_model(settings, WIDTHS), 0.1)
        model.losses(batch_of(model, queries([8, 9])))["adaptation"].backward()
        gradients.append({name: p.grad for name, p in model.named_parameters() if p.grad is not None})
    assert any(gradient.any() for gradient in gradients[0].values())
    torch.testing.assert_close(*gradients)
