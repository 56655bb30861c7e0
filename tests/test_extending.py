"""The manual's own models run as printed, and `check-model` finds each kind of fault."""

import re
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from momentgraph.cli.main import app
from momentgraph.models.catalogue import MODELS, model_kind
from momentgraph.pipeline.plan import find_model
from momentgraph.training.conformance import check_model
from momentgraph.utils.errors import InputError
from support.workspace import manual_module

FAULTS = {
    "padding": "def logits(self, batch): return (own := super().logits(batch)) - own.mean(1, keepdim=True)",
    "batch": "def logits(self, batch): return (own := super().logits(batch)) - own.mean() + own[0].mean()",
    "truth": "def logits(self, batch): "
    "return super().logits(batch) + (batch.inside if len(batch.spans.mask) else 0)",
    "overfitting": "def losses(self, batch): return {'none': 0 * self.logits(batch).sum()}",
    "saving": "bias = 0\n    def calibrate(self, training): self.bias = 1\n"
    "    def logits(self, batch): return super().logits(batch) + self.bias",
}


@pytest.fixture(autouse=True)
def manuals_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("my_model", "focal"):
        Path(f"{name}.py").write_text(manual_module(name))
    yield
    model_kind.cache_clear()
    for name in ("my_model", "focal", "broken"):
        sys.modules.pop(name, None)


def faults(name, **settings):
    return {check: fault for check, fault in check_model(find_model(name, {name: settings})) if fault}


@pytest.mark.parametrize("name", MODELS)
def test_every_built_in_passes(name):
    assert faults(name, **{"width": 32} if name.startswith("visa") else {}) == {}


def test_the_manuals_models_pass_and_are_short():
    assert len(manual_module("my_model").splitlines()) <= 40
    assert faults("focal:Focal", layers=1) == {}
    result = CliRunner().invoke(app, ["check-model", "my_model:Product"])
    assert (result.exit_code, result.output.count(": ok")) == (0, 5)


@pytest.mark.parametrize("check", FAULTS)
def test_a_broken_model_fails_its_check(check):
    Path("broken.py").write_text(
        f"from my_model import Product\nclass Broken(Product):\n    {FAULTS[check]}\n"
    )
    found = faults("broken:Broken")
    assert check in found and not found[check].startswith("raised")


def test_a_class_that_is_no_model_and_an_unknown_setting_are_refused():
    Path("broken.py").write_text("class Plain: pass")
    with pytest.raises(InputError, match="must subclass EventModel or GroundingModel"):
        find_model("broken:Plain", {})
    with pytest.raises(InputError, match=re.escape("models.mine.depth: unknown key")):
        find_model("mine", {"mine": {"base": "my_model:Product", "depth": 2}})
