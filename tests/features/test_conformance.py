import re
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app
from momentgraph.extractors.bound_audio import SoundMap
from momentgraph.extractors.catalogue import EXTRACTORS, _plugin_kind
from momentgraph.features.conformance import check_extractor
from support import imagebind_package
from support.media import grey, write_media
from support.workspace import CHECKOUT


def faults(settings):
    findings = list(check_extractor(settings))
    assert findings
    return [finding for finding in findings if finding.fault]


@pytest.mark.parametrize("name", EXTRACTORS)
def test_every_built_in_passes(request, tmp_path, name):
    if name == "imported":
        np.save(tmp_path / "a.npy", np.ones((3, 2)))
        values = {"path": tmp_path, "trained_on": ["nothing"]}
    elif name == "bound-audio":
        torch.manual_seed(0)
        save_file(SoundMap(8).state_dict(), tmp_path / "map")
        values = {"weights": str(tmp_path / "map")}
    elif name == "faster-rcnn":
        values = request.getfixturevalue("faster_rcnn")
    elif name == "i3d":
        values = {"weights": str(request.getfixturevalue("random_i3d")), "frames": 9}
    elif name == "imagebind-reference" and not imagebind_package.is_installed():
        pytest.skip("`make test` adds the imagebind package")
    else:
        tiny = request.getfixturevalue(f"tiny_{name.removesuffix('-reference').replace('-', '_')}")
        values = {"weights": str(tiny)}
    assert faults(EXTRACTORS[name](**values)) == []


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Saves the example of docs/extractors.md in the current folder, with one change."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = re.search(
        r"```python\n(# colours\.py.*?)```", (CHECKOUT / "docs/extractors.md").read_text(), re.S
    )[1]

    def save(old="", new=""):
        assert old in source
        (tmp_path / "colours.py").write_text(source.replace(old, new, 1))
        return "colours:MeanColour"

    yield save
    sys.modules.pop("colours", None)
    _plugin_kind.cache_clear()


def test_the_documented_plug_in_passes_and_extracts(plugin, tmp_path):
    result = CliRunner().invoke(app, ["check-extractor", plugin()])
    assert (result.exit_code, result.output.count(": ok")) == (0, 4)
    momentgraph.extract(
        [write_media(tmp_path / "a.mp4", [grey(51)] * 10 + [grey(204)] * 10)], plugin(), "out"
    )
    np.testing.assert_allclose(
        momentgraph.open_features("out")["a"]["visual"], [[0.2] * 3, [0.8] * 3], atol=0.01
    )


RETURN = "return pixels.float().mean(dim=(1, 2)) / 255"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dim=(1, 2)", "dim=1", r"shapes: FAILED: 2 rows gave an array of shape \(2, 32, 3\)"),
        ("/ 255", "/ 0", "shapes: FAILED: gives values that are not finite"),
        (RETURN, "return 1 / 0", "shapes: FAILED: raised ZeroDivisionError"),
        (
            RETURN,
            f"{RETURN} + pixels.float().normal_()[:, 0, 0]",
            "repeatability: FAILED: gives other values",
        ),
        (RETURN, f"{RETURN} - pixels.float().mean()", "batch independence: FAILED: a row's vector depends"),
        (
            RETURN,
            RETURN.replace("pixels", "pixels.roll(1, 0)"),
            r"times: FAILED: .* the rows that differ are \[2\]",
        ),
        (RETURN, f"{RETURN} * 0", r"times: FAILED: .* the rows that differ are \[\]"),
    ],
)
def test_a_broken_plug_in_fails_with_the_reason(plugin, old, new, message):
    result = CliRunner().invoke(app, ["check-extractor", plugin(old, new)])
    assert result.exit_code == 1
    assert re.search(message, result.output)
