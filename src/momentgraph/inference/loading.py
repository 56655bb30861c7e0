"""A model together with all that feeds it: from a model folder, or training-free."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.extractors.settings import ModelSource, Role
from momentgraph.inference.recipe import Recipe
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.models.catalogue import MODELS
from momentgraph.models.common.event_settings import TrainingFreeSettings
from momentgraph.models.common.grounding_settings import SimilaritySettings
from momentgraph.models.settings import ModelSettings
from momentgraph.pipeline.loading import SOUND_ENCODERS, named_extractor, ready_event_extractors
from momentgraph.training.folder import CARD, load_model, read_card
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console

if TYPE_CHECKING:  # PyTorch loads only once the weights have been found and accepted
    from momentgraph.models.base import Model

# The usual and the longest video, where no model folder tells: the benchmarks' own, roughly.
ASSUMED_SECONDS = {"events": (10.0, 20.0), "grounding": (45.0, 150.0)}
PICTURE_ENCODER = "xclip"


@dataclass(frozen=True)
class Setup:
    settings: ModelSettings
    model: "Model"
    extractors: dict[Role, ModelSource]
    window_seconds: float
    whole_seconds: float  # a video up to this long is read in one piece, as the evaluate stage reads it
    parser: ParserSettings | None = None
    word_vectors: WordVectorSettings | ModelSource | None = None

    def announce_length(self, video: Path, *, in_windows: bool = True) -> None:
        remedy = f", so it reads {self.window_seconds:.0f} s at a time" if in_windows else ""
        known = f"the {self.whole_seconds:.0f} s that the model is known to handle"
        console.print(f"{video} is longer than {known}{remedy}.")


def from_folder(folder: Path, copies: Sequence[str], trusted: Sequence[str]) -> Setup:
    card, settings = read_card(folder, MODELS)
    recipe, known = Recipe(folder, card, copies, trusted), card.circumstances
    read = set(settings.inputs)
    try:
        extractors = recipe.extractors()
        language = (recipe.parser(), recipe.word_vectors()) if card.provenance.language else (None, None)
        # Detectors are optional.
        has_roles = read & {"visual", "audio"} <= set(extractors) <= read
        if not has_roles or ("words" in read) != any(language) or settings.objections(extractors):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{folder / CARD} is damaged: it does not say what {settings.name} reads") from None
    usual, longest = (known.usual_seconds, known.longest_seconds) if known else ASSUMED_SECONDS[settings.task]
    model = load_model(folder, MODELS, card.provenance)

    from momentgraph.utils.devices import pick_device

    return Setup(settings, model.to(pick_device()), extractors, usual, longest, *language)


def training_free(task: str, extractor: str | None, weights: str | None) -> Setup:
    settings = TrainingFreeSettings() if task == "events" else SimilaritySettings()
    extractors: dict[Role, ModelSource]
    if task == "events":
        extractors = _event_extractors(extractor, weights)
    else:
        extractors = {"visual": _encoder(extractor or PICTURE_ENCODER, weights, "visual")}

    from momentgraph.models.base import build_model

    return Setup(settings, build_model(settings, {}), extractors, *ASSUMED_SECONDS[task])


def _event_extractors(name: str | None, weights: str | None) -> dict[Role, ModelSource]:
    if weights and not name:
        raise InputError("say whose weights these are, with --extractor imagebind or --extractor clap")
    try:
        audio = _encoder(name or ready_event_extractors()["audio"], weights, "audio")
    except InputError as error:
        choice = "--extractor NAME and --weights PATH choose another, and a trained --model brings its own."
        raise InputError(f"{error}\n{SOUND_ENCODERS} {choice}") from None
    visual = audio if "visual" in audio.roles else _encoder(PICTURE_ENCODER, None, "visual")
    return {"visual": visual, "audio": audio}


def _encoder(name: str, weights: str | None, role: Role) -> ModelSource:
    settings = named_extractor(name, weights)
    if not (isinstance(settings, ModelSource) and role in settings.roles and settings.text_encoder):
        raise InputError(f"{name} cannot compare {role} features with text")
    settings.weights_id()  # fails on absent weights before a video is decoded
    return settings
