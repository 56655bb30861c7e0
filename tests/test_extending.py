"""The manual's own models run as printed, and `check-model` finds each kind of fault."""

import json
import re
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app, stage
from momentgraph.models.catalogue import MODELS, model_kind
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import find_model
from momentgraph.training.conformance import check_model
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.workspace import manual_module, write_params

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
    assert faults(name, **{"width": 32} if name.startswith(("visa", "qd-detr")) else {}) == {}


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


def test_a_model_reads_a_further_stream_through_the_stages_and_in_locate(tmp_path):
    for seed in range(6):
        noise_clip(tmp_path / "videos" / f"{seed}.mp4", 3, seed=seed)
    Path("a.csv").write_text(
        "video,start,end,sentence\n" + "".join(f"{n},0,2,a dog barks\n" for n in range(6))
    )
    source = manual_module("my_model").replace('"sentence")', '"sentence", "second")')
    Path("broken.py").write_text(source.replace('batch.streams["visual"]', 'batch.streams["second"]'))
    cheap = "support.cheap_plugin:Cheap"
    dataset = {"videos": "videos", "annotations": "a.csv", "visual": cheap, "streams": {"second": "slow"}}
    params = {
        "events": {"datasets": [], "models": []},
        "grounding": {"datasets": ["g"], "models": ["mine"]},
        "datasets": {"g": dataset},
        "extractors": {"slow": {"base": cheap, "step_seconds": 2}},
        "models": {"mine": {"base": "broken:Product", "epochs": 1}},
    }
    write_params(Path(), params)
    steps = [
        "prepare",
        "parse",
        "split",
        "extract visual",
        "extract streams",
        "embed visual",
        "embed streams",
    ]
    for name, *rest in map(str.split, [*steps, "words", "train mine 0", "evaluate mine 0"]):
        stage(name, ["g", *rest])
    run = layout.Run("g", "mine", 0)
    (evaluated,) = json.loads(run.predictions.read_text())["test"].values()
    finder = momentgraph.load(run.model_folder, trust=["broken:Product", cheap])
    (span,) = finder.locate(f"videos/{evaluated['video']}.mp4", "a dog barks")[0]["spans"]
    assert [span["start"], span["end"], span["score"]] == pytest.approx(evaluated["spans"][0])
