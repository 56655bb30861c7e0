"""Nothing in model.json acts without the user's say-so."""

import os

import pytest

import momentgraph
from momentgraph.extractors.catalogue import XClipSettings
from momentgraph.extractors.settings import Identity
from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import SimilaritySettings
from momentgraph.training.components import Component
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from momentgraph.utils.errors import InputError
from support.oversized import edited_model

COMMIT = "0" * 40
SETTINGS = XClipSettings().result_settings("visual")


@pytest.fixture
def folder_naming(tmp_path):
    def save(extractor="xclip", weights="absent", placement=None, **settings):
        identity = Identity(extractor, 1, weights, SETTINGS | settings, weights)
        name, _, commit = weights.partition("@")
        values = SETTINGS | settings | ({"weights": name, "revision": commit} if commit else placement or {})
        inference = InferenceSettings(30, 30, {"visual": Component(extractor, "visual", values, weights)}, {})
        model = build_model(SimilaritySettings(), {})
        save_model(tmp_path / "m", model, 0, Provenance({"visual": identity}, {}), inference)
        return tmp_path / "m"

    return save


def test_a_plugin_is_not_imported_unasked(folder_naming, tmp_path, payload_source, monkeypatch):
    (tmp_path / "planted.py").write_text(f"{payload_source}class Net:\n    roles = ('visual', 'text')\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"plug-in 'planted:Net'.*--trust"):
        momentgraph.load(folder_naming("planted:Net"))
    cases = {
        "plug-in 'planted:Net'": lambda card: card.update(model="planted:Net"),
        "does not know": lambda card: card.update(model="planted"),
        "does not take": lambda card: card["settings"].update(implementation="planted:Net"),
    }
    for message, edit in cases.items():
        with pytest.raises(InputError, match=message):
            momentgraph.load(edited_model(tmp_path / message, "visa", edit))


@pytest.mark.parametrize("name", ["stranger/model", "microsoft/xclip-base-patch32"])
def test_only_the_default_weights_are_downloaded_unasked(folder_naming, tmp_path, downloads, name):
    folder = folder_naming(weights=f"{name}@{COMMIT}")
    with pytest.raises(InputError, match=f"would download {name} .* --trust {name}"):
        momentgraph.load(folder)
    assert downloads == []
    with pytest.raises(InputError, match="the model hub did not give it"):
        momentgraph.load(folder, trust=name)._locator._vague  # noqa: B018
    assert downloads == [name]


def test_the_default_weights_need_no_trust(folder_naming):
    finder = momentgraph.load(folder_naming(weights=XClipSettings().weights_id()))
    assert finder._trained.extractors["visual"].identity("visual") == XClipSettings().identity("visual")


def test_no_other_field_can_start_a_download_or_name_a_path_to_write(folder_naming, downloads, tmp_path):
    os.mkfifo(tmp_path / "pipe")  # hashing it would never end
    folders = [
        lambda: folder_naming(placement={"weights": "stranger/model"}),
        lambda: folder_naming(placement={"weights": str(tmp_path / "pipe")}),
        lambda: folder_naming(placement={"weights": "a/b", "revision": "refs/pr/1", "sha256": "0" * 64}),
        lambda: folder_naming(revision="refs/pr/1", paired={"weights": "stranger/model"}),
        lambda: folder_naming(weights=f"microsoft/xclip-base-patch32@{'../marker':/<40}"),
    ]
    for folder in folders:
        with pytest.raises(InputError, match="needs xclip's weights"):
            momentgraph.load(folder())
    assert downloads == []


@pytest.mark.parametrize(("seconds", "message"), [(1e-9, "100 steps a second"), (1e9, "600 seconds")])
def test_an_extractors_settings_are_limited(folder_naming, seconds, message):
    with pytest.raises(InputError, match=f"model.json: `step_seconds` is over the limit of {message}"):
        momentgraph.load(folder_naming(weights=XClipSettings().weights_id(), step_seconds=seconds))


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("settings", {"layers": 10**9}, "`layers` is over the limit of 256 layers"),
        ("settings", {"clips_per_segment": 10**9}, "limit of 256 clips"),
        ("settings", {"max_segments": 10**9}, "limit of 16,384 segments"),
        ("settings", {"width": 10**5}, "describes a network that is over the limit"),
        ("settings", {"event_nodes": 10**11}, "describes a network that is over the limit"),
        ("widths", {"words": 10**5}, "describes a network that is over the limit"),
        ("widths", {"visual": 10**12}, "the width of 'visual' is over the limit"),
        ("widths", {"visual": -4}, "has widths that its visa cannot have"),
    ],
)
def test_a_network_is_no_larger_than_its_weights_allow(tmp_path, part, change, message):
    folder = edited_model(tmp_path / "m", "visa", lambda card: card[part].update(change))
    with pytest.raises(InputError, match=message):
        ModelFolder(folder).load()
