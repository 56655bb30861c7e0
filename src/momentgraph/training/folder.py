"""The model folder: weights, and a record of all that made them. docs/formats.md specifies it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save

from momentgraph.errors import InputError
from momentgraph.extractors.settings import Identity, Role
from momentgraph.files import atomic_folder, read_versioned, write_json
from momentgraph.training.model import Model, build_model
from momentgraph.training.settings import ModelSettings

FORMAT_VERSION = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Provenance:
    """What a model's inputs were made with."""

    features: dict[Role, Identity]  # by role
    language: dict[str, Any]  # the parser and the word vectors, where the model reads words


@dataclass(frozen=True)
class ModelCard:
    format_version: int
    task: str
    model: str
    settings: dict[str, Any]
    widths: dict[str, int]
    seed: int
    provenance: Provenance


def save_model(
    folder: Path, model: Model, settings: ModelSettings, seed: int, provenance: Provenance
) -> None:
    values = settings.model_dump(mode="json")
    card = ModelCard(FORMAT_VERSION, settings.task, settings.name, values, model.widths, seed, provenance)
    with atomic_folder(folder) as scratch:
        write_json(scratch / CARD, card)
        (scratch / WEIGHTS).write_bytes(save({key: value.cpu() for key, value in model.state_dict().items()}))


def load_model(folder: Path, kinds: Mapping[str, type[ModelSettings]], provenance: Provenance) -> Model:
    """Open a folder for use on inputs of the given provenance, refusing any that it was not trained on."""
    card = read_versioned(folder / CARD, ModelCard, FORMAT_VERSION, "model folder")
    if card.model not in kinds:
        raise InputError(f"{folder} holds a model called {card.model!r}, which this release does not know")
    for role, trained_on in card.provenance.features.items():
        if (offered := provenance.features.get(role)) != trained_on:
            raise InputError(f"{folder} was trained on {role} features from {trained_on}, not {offered}")
    if card.provenance.language not in ({}, provenance.language):
        raise InputError(f"{folder} was trained with {card.provenance.language}, not {provenance.language}")
    model = build_model(kinds[card.model].model_validate(card.settings), card.widths)
    model.load_state_dict(load_file(folder / WEIGHTS))
    return model
