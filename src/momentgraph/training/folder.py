"""The model folder: weights, and a record of all that made them. docs/formats.md specifies it."""

import hashlib
import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from momentgraph.extractors.settings import Identity, Role
from momentgraph.models.settings import ModelSettings
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import atomic_folder, read_versioned, write_json
from momentgraph.utils.hashing import file_sha256

if TYPE_CHECKING:  # PyTorch loads only once a folder's record has been accepted
    from momentgraph.models.base import Model

FORMAT_VERSION = 1
CARD, WEIGHTS, SOUND_MAP = "model.json", "weights.safetensors", "sound-map.safetensors"


@dataclass(frozen=True)
class Provenance:
    """What a model's inputs were made with."""

    features: dict[Role, Identity]  # by role
    language: dict[str, Any]  # the parser and the word vectors, where the model reads words


@dataclass(frozen=True)
class Circumstances:
    """What else it takes to run the model on a new video. None of it restricts the inputs."""

    usual_seconds: float  # the median training video
    longest_seconds: float  # the longest video of any split, which is how far the scores vouch for it
    text_encoders: dict[str, Identity]  # by space
    # Where weights lay and at what precision they ran: by `str(identity)`, "parser" and "words".
    placements: dict[str, dict[str, str]]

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
    circumstances: Circumstances | None = None  # the first release recorded none
    weights_sha256: str | None = None  # nor this


def save_model(
    folder: Path,
    model: "Model",
    settings: ModelSettings,
    seed: int,
    provenance: Provenance,
    circumstances: Circumstances | None = None,
    sound_map: Path | None = None,
) -> None:
    """bound-audio's `sound_map` exists nowhere else, so it travels with the model."""
    from safetensors.torch import save

    weights = save({key: value.cpu() for key, value in model.state_dict().items()})
    card = ModelCard(
        FORMAT_VERSION,
        settings.task,
        settings.name,
        settings.model_dump(mode="json"),
        model.widths,
        seed,
        provenance,
        circumstances,
        hashlib.sha256(weights).hexdigest(),
    )
    with atomic_folder(folder) as scratch:
        write_json(scratch / CARD, card)
        (scratch / WEIGHTS).write_bytes(weights)
        if sound_map:
            shutil.copyfile(sound_map, scratch / SOUND_MAP)


def read_card(folder: Path, kinds: Mapping[str, type[ModelSettings]]) -> tuple[ModelCard, ModelSettings]:
    if (folder / CARD).exists():
        limits.check_file(folder / CARD, limits.DESCRIPTION)
    try:
        card = read_versioned(folder / CARD, ModelCard, FORMAT_VERSION, "model folder")
    except RecursionError:
        raise InputError(f"{folder / CARD} is damaged") from None
    if card.model not in kinds:
        raise InputError(f"{folder} holds a model called {card.model!r}, which this release does not know")
    try:
        settings = kinds[card.model].model_validate(card.settings)
    except ValueError:
        raise InputError(
            f"{folder / CARD} has settings that this release's {card.model} does not take"
        ) from None
    limits.check_settings(dict(settings), folder / CARD)
    for name, width in card.widths.items():
        limits.WIDTH.check(abs(width), f"{folder / CARD}: the width of {name!r}")
    limits.check_file(folder / WEIGHTS, limits.WEIGHTS)
    if card.weights_sha256 not in (None, file_sha256(folder / WEIGHTS)):
        raise InputError(f"{folder / WEIGHTS} is damaged or another model's")
    return card, settings


def load_model(folder: Path, kinds: Mapping[str, type[ModelSettings]], provenance: Provenance) -> "Model":
    """Open a folder for use on inputs of the given provenance, refusing any that it was not trained on."""
    card, settings = read_card(folder, kinds)
    for role, trained_on in card.provenance.features.items():
        if (offered := provenance.features.get(role)) != trained_on:
            raise InputError(f"{folder} was trained on {role} features from {trained_on}, not {offered}")
    if card.provenance.language not in ({}, provenance.language):
        raise InputError(f"{folder} was trained with {card.provenance.language}, not {provenance.language}")
    return _with_weights(folder, settings, card.widths)


def _with_weights(folder: Path, settings: ModelSettings, widths: Mapping[str, int]) -> "Model":
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from momentgraph.models.base import build_model
    from momentgraph.utils.tensors import FittingWeights

    try:
        with FittingWeights((folder / WEIGHTS).stat().st_size, folder / CARD):
            model = build_model(settings, widths)
    except (KeyError, ValueError, ArithmeticError, AssertionError, RuntimeError):
        raise InputError(f"{folder / CARD} has widths that its {settings.name} cannot have") from None
    try:
        model.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, RuntimeError, SafetensorError):
        raise InputError(f"{folder / WEIGHTS} is damaged or another model's") from None
    return model
