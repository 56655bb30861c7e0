"""The model folder: weights, and a record of all that made them. docs/formats.md specifies it."""

import hashlib
import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from momentgraph.extractors.settings import Identity
from momentgraph.models.catalogue import model_kind
from momentgraph.models.settings import ModelSettings
from momentgraph.training.components import SOUND_MAP, Component, require_trust
from momentgraph.training.migrations import migrate_card, migrate_weights
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import atomic_folder, read_versioned, write_json
from momentgraph.utils.hashing import file_sha256

if TYPE_CHECKING:  # PyTorch loads only once a folder's record has been accepted
    from momentgraph.models.base import Model

FORMAT_VERSION = 2
CARD, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Provenance:
    """What a model's inputs were made with. The model refuses any others."""

    features: dict[str, Identity]  # by stream
    language: dict[str, Any]  # the parser and the word vectors, where the model reads words


@dataclass(frozen=True)
class InferenceSettings:
    """What it takes to run the model on a new video."""

    usual_seconds: float  # the median training video, or the windows that it was cut into
    longest_seconds: float  # the longest video of any split, which is how far the scores vouch for it
    extractors: dict[str, Component]  # by stream
    language: dict[str, Component]  # "parser" and "words"
    classes: tuple[str, ...] = ()  # that an event model was trained on

    def __post_init__(self) -> None:
        if not 0 < self.usual_seconds <= self.longest_seconds < math.inf:
            raise ValueError("these are no durations")


@dataclass(frozen=True)
class ModelCard:
    format_version: int
    task: str
    model: str
    settings: dict[str, Any]
    widths: dict[str, int]
    seed: int
    provenance: Provenance
    inference: InferenceSettings
    weights_sha256: str


def save_model(
    folder: Path,
    model: "Model",
    seed: int,
    provenance: Provenance,
    inference: InferenceSettings,
    sound_map: Path | None = None,
) -> None:
    """Write a model folder. bound-audio's `sound_map` exists nowhere else, so it travels with the model."""
    from safetensors.torch import save

    weights = save({key: value.cpu().contiguous().clone() for key, value in model.state_dict().items()})
    own, checksum = model.settings, hashlib.sha256(weights).hexdigest()
    values = own.model_dump(mode="json")
    card = ModelCard(
        FORMAT_VERSION, own.task, own.name, values, model.widths, seed, provenance, inference, checksum
    )
    with atomic_folder(folder) as scratch:
        write_json(scratch / CARD, card)
        (scratch / WEIGHTS).write_bytes(weights)
        if sound_map:
            shutil.copyfile(sound_map, scratch / SOUND_MAP)


class ModelFolder:
    """A checked model folder. A plug-in that it names is imported only if `trusted` names it too."""

    def __init__(self, path: Path, trusted: Sequence[str] = ()) -> None:
        self.path, file = path, path / CARD
        if file.exists():
            limits.check_file(file, limits.DESCRIPTION)
        record = read_versioned(file, dict[str, Any], FORMAT_VERSION, "model folder")
        try:
            self.card = card = TypeAdapter(ModelCard).validate_json(json.dumps(migrate_card(record)))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{path} is not a model folder: {CARD} is missing or damaged") from None
        require_trust(path, card.model, trusted)
        if (kind := model_kind(card.model)) is None:
            raise InputError(f"{path} holds a model called {card.model!r}, which this release does not know")
        try:
            self.settings: ModelSettings = kind.model_validate(card.settings)
        except ValueError:
            raise InputError(f"{file} has settings that this release's {card.model} does not take") from None
        limits.check_settings(dict(self.settings), file)
        for name, width in card.widths.items():
            limits.WIDTH.check(abs(width), f"{file}: the width of {name!r}")
        limits.check_file(path / WEIGHTS, limits.WEIGHTS)
        if card.weights_sha256 != file_sha256(path / WEIGHTS):
            raise InputError(f"{path / WEIGHTS} is damaged or another model's")

    def require(self, given: Provenance) -> None:
        """Refuse inputs other than those that the model was trained on."""
        trained = self.card.provenance
        for name, identity in trained.features.items():
            if (other := given.features.get(name)) != identity:
                raise InputError(f"{self.path} was trained on {name} features from {identity}, not {other}")
        if trained.language not in ({}, given.language):
            raise InputError(f"{self.path} was trained with {trained.language}, not {given.language}")

    def load(self) -> "Model":
        """Build the model, with its weights."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        from momentgraph.models.base import build_model
        from momentgraph.utils.tensors import FittingWeights

        file, weights = self.path / CARD, self.path / WEIGHTS
        try:
            with FittingWeights(weights.stat().st_size, file):
                model = build_model(self.settings, self.card.widths)
        except (KeyError, ValueError, ArithmeticError, AssertionError, RuntimeError):
            raise InputError(f"{file} has widths that its {self.settings.name} cannot have") from None
        try:
            model.load_state_dict(
                migrate_weights(load_file(weights), self.card.format_version, self.card.model)
            )
        except (OSError, RuntimeError, SafetensorError):
            raise InputError(f"{weights} is damaged or another model's") from None
        return model
