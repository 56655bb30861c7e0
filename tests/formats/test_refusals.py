"""Newer, damaged and cut-off stores and model folders, and the manual's account of both formats."""

import dataclasses
import json
import re
import shutil
from functools import partial
from pathlib import Path

import h5py
import pytest

import momentgraph
from momentgraph.extractors.settings import Identity
from momentgraph.features.store import Index
from momentgraph.training.components import Component
from momentgraph.training.folder import InferenceSettings, ModelCard, ModelFolder, Provenance
from momentgraph.utils.errors import InputError
from support.oversized import SAMPLES, edited_model


def opened(folder):
    return ModelFolder(folder).load()


def refusal(action, *arguments):
    with pytest.raises(InputError) as caught:
        action(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_newer_version_is_refused_by_name_whatever_else_it_holds(tmp_path):
    for file in ("model.json", "index.json"):
        (tmp_path / file).write_text('{"format_version": 9}')
    ending = "of version 9, and this release reads up to version {}; upgrade momentgraph"
    assert refusal(momentgraph.load, tmp_path) == f"{tmp_path} is a model folder {ending.format(2)}"
    assert refusal(momentgraph.open_features, tmp_path) == f"{tmp_path} is a feature store {ending.format(1)}"


@pytest.mark.parametrize("file", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize("kept", [None, 0, 0.01, 0.5, 0.99])
def test_a_missing_or_cut_off_file_is_named(tmp_path, file, kept):
    path = shutil.copytree(SAMPLES / "visa", tmp_path / "m") / file
    content = path.read_bytes()
    path.unlink()
    if kept is not None:
        path.write_bytes(content[: int(kept * len(content))])
    assert file in refusal(opened, tmp_path / "m")


def test_one_changed_bit_of_the_weights_is_noticed(tmp_path):
    shutil.copytree(SAMPLES / "visa", tmp_path / "m")
    content = (path := tmp_path / "m" / "weights.safetensors").read_bytes()
    path.write_bytes(content[:-4] + bytes([content[-4] ^ 1]) + content[-3:])
    assert refusal(opened, tmp_path / "m") == f"{path} is damaged or another model's"


@pytest.mark.parametrize(
    "edit",
    [
        lambda card: card.update(format_version="1"),
        lambda card: card.pop("provenance"),
        lambda card: card.update(widths={}),
        lambda card: card["provenance"].update(language={"parser": 1}),
        lambda card: card["provenance"].update(features={}),
        lambda card: card["provenance"].update(language={}),
        lambda card: card.update(
            circumstances={"usual_seconds": 0, "longest_seconds": 1, "text_encoders": {}, "placements": {}}
        ),
    ],
)
def test_a_damaged_record_is_named(tmp_path, monkeypatch, edit):
    monkeypatch.syspath_prepend(SAMPLES.parent)
    load = partial(momentgraph.load, trust="format_samples:Waves")
    load(SAMPLES / "visa")
    assert "model.json" in refusal(
        lambda folder: load(folder)._trained.model, edited_model(tmp_path / "m", "visa", edit)
    )


def test_the_manual_names_every_stored_key():
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
    kinds = Index, Identity, ModelCard, Provenance, InferenceSettings, Component
    keys = {field.name for kind in kinds for field in dataclasses.fields(kind)}
    for file in SAMPLES.glob("*/**/*.json"):
        keys.update(json.loads(file.read_bytes()))
    assert keys - set(re.findall(r"`(\w+)`", manual)) == set()
    with h5py.File(SAMPLES / "features/objects/shard-0000.h5") as shard:
        stored = {name: str(rows.dtype) for name, rows in shard.items()}
    assert dict(re.findall(r"\| `(\w+)` \| \(rows, \w+\) (\w+)", manual)) == stored
