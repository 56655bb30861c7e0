"""`version-1` holds generated data and tiny models, as commit 5e66d38 saved them. Never write it again.

The models' expected outputs are that commit's.
"""

from pathlib import Path

import numpy as np
import pytest

from momentgraph import open_features
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.language.records import Frame, Parse
from momentgraph.models.catalogue import MODELS
from momentgraph.tasks.events.examples import ClipExample, Prompts
from momentgraph.tasks.grounding.examples import Footage, Lexicon, QueryExample
from momentgraph.training.folder import Provenance, load_model

SAMPLES = Path(__file__).with_name("version-1")


def wave(frequency, rows):
    return np.float32(np.sin(frequency * np.arange(rows * 4) ** 1.5).reshape(rows, 4))


def store(role):
    return StreamStore(SAMPLES / "features" / role)


def model(name):
    return load_model(
        SAMPLES / name, MODELS, Provenance({"visual": store("visual").index.identity}, {})
    ).eval()


def test_the_feature_store_opens_whole():
    features = open_features(SAMPLES / "features")
    video = features["a/007"]
    assert list(features) == ["a/007", "é"]
    assert video["times"].tolist() == [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 5.5]]
    np.testing.assert_allclose([video["visual"], video["audio"]], [wave(1, 6), wave(2, 6)], atol=1e-6)
    np.testing.assert_allclose(features["é"]["visual"], wave(3, 1), atol=1e-6)
    assert video["objects"].tolist() == [["dog", "cat"], ["cat", "dog"]]
    assert video["objects_scores"].tolist() == [[0.75, 0.25], [0.5, 0.125]]
    assert video["objects_times"].tolist() == [[0, 3], [3, 6]]
    assert store("visual").index.failed == {"lost": "does not exist"}


def test_hschg_computes_what_it_did():
    clip = ClipExample(wave(2, 6), wave(1, 6), Prompts(wave(4, 3), wave(4, 3), wave(5, 2)))
    expected = [1.39543, 0.46743, -0.47009, -1.35008]
    assert model("hschg").encode([clip]).audio[0, 0].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("name", "span"), [("visa", [2.77682, 3.42268]), ("constant", [0.55, 3.85])])
def test_a_grounding_model_answers_as_it_did(name, span):
    query = QueryExample(
        Footage("a/007", 5.5, {role: store(role) for role in ("visual", "objects")}),
        Parse(("dog", "runs"), (Frame(("runs",), (("dog",),)),)),
        Lexicon(TextTable(["cat", "dog", "runs"], wave(6, 3)), {"objects": ("cat", "dog")}),
    )
    assert model(name).predict([query])[0][0, :2] == pytest.approx(span, abs=1e-4)
