"""`version-1` holds generated data and tiny models, as commit 1fb6360 saved them. Never write it again.

`format_samples.py` made the models, with a plug-in extractor, and recorded that commit's answers.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import momentgraph
from momentgraph import open_features
from momentgraph.features.store import StreamStore

SAMPLES = Path(__file__).with_name("version-1")
ANSWERS = json.loads((SAMPLES / "answers.json").read_text())


def wave(frequency, rows):
    return np.float32(np.sin(frequency * np.arange(rows * 4) ** 1.5).reshape(rows, 4))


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
    assert StreamStore(SAMPLES / "features" / "visual").index.failed == {"lost": "does not exist"}


def numbers(answer, part):
    return [span[key] for span in answer.get(part, []) for key in ("start", "end", "score")]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SAMPLES.parent)
    from format_samples import answers

    assert any(numbers(answer, "spans") for answer in ANSWERS[name])
    for answer, expected in zip(answers(SAMPLES / name, tmp_path), ANSWERS[name], strict=True):
        for part in ("spans", "closest"):
            assert numbers(answer, part) == pytest.approx(numbers(expected, part), abs=1e-3)


def test_a_folder_of_weights_is_still_known_by_the_files_that_version_1_hashed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SAMPLES.parent)
    (weights := tmp_path / "weights").mkdir()
    for name in ("config.json", "chat_template.jinja", "pytorch_model-00001-of-00001.bin"):
        (weights / name).write_text("{}")
    listing = json.dumps({"config.json": hashlib.sha256(b"{}").hexdigest()})
    card = (SAMPLES / "similarity" / "model.json").read_text()
    old = json.loads(card)["provenance"]["features"]["visual"]["weights"]
    folder = shutil.copytree(SAMPLES / "similarity", tmp_path / "model")
    (folder / "model.json").write_text(card.replace(old[-64:], hashlib.sha256(listing.encode()).hexdigest()))
    finder = momentgraph.load(folder, weights=weights, trust="format_samples:Waves")
    assert finder._trained.extractors["visual"].weights == str(weights)
