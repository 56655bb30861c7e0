import shutil
import sys

import pytest

import momentgraph
from momentgraph.utils.errors import InputError
from support.workspace import run_stages
from tests.inference.test_answers import assert_evaluated_spans, folder_of

PLUGIN = """
import numpy as np
from torch import nn

from momentgraph.extractors.base import Extractor, Pictures, Tower


class Corner(Extractor):
    roles = ("visual",)

    def tower(self, role):
        return Tower(Pictures(), self.prepare, nn.Identity)

    def prepare(self, frames):
        return np.asarray(frames[0].convert("L").resize((4, 4)), np.float32).ravel() / 255
"""


def test_a_model_imports_its_plugin_only_when_the_user_names_it(tmp_path, monkeypatch, tiny_xclip):
    (tmp_path / "corner.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    params = {
        "grounding": {"datasets": ["g"], "models": ["similarity"]},
        "datasets": {"g": {"demo": {"videos": 12}, "visual": "mine"}},
        "extractors": {"mine": {"base": "corner:Corner", "text": "xclip"}, "xclip": {"weights": tiny_xclip}},
    }
    run_stages(tmp_path, params)
    del sys.modules["corner"]
    folder = shutil.copytree(folder_of(tmp_path, "g", "similarity"), tmp_path / "model")
    with pytest.raises(InputError, match=r"plug-in 'corner:Corner'.* --trust"):
        momentgraph.load(folder, trust="another:Class")
    assert "corner" not in sys.modules
    assert_evaluated_spans(momentgraph.load(folder, trust="corner:Corner"), tmp_path, "similarity")
