"""Loading a model together with all that feeds it: from a model folder, or without training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.settings import ExtractorSettings, ModelSource, Role
from momentgraph.models.baselines.settings import SimilaritySettings, TrainingFreeSettings
from momentgraph.models.settings import MODALITIES, ModelSettings
from momentgraph.pipeline.loading import SOUND_ENCODERS, named_extractor, ready_event_extractors
from momentgraph.training.components import Rebuilder
from momentgraph.training.folder import CARD, ModelFolder
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import console

if TYPE_CHECKING:
    from momentgraph.models.base import Model

PICTURE_ENCODERS = {"grounding": "siglip2", "events": "xclip"}
WHOLE_SECONDS = 150.0  # the benchmarks' longest videos, roughly


@dataclass
class LoadedModel:
    settings: ModelSettings
    extractors: dict[str, ModelSource]  # by stream
    roles: dict[str, str]  # that each stream is extracted in
    window_seconds: float = WHOLE_SECONDS
    whole_seconds: float = WHOLE_SECONDS  # a video up to this long is read in one piece, as in evaluation
    language: dict[str, Any] = field(default_factory=dict)  # the settings of the "parser" and the "words"
    folder: ModelFolder | None = None
    imported: dict[str, ImportedSettings] = field(default_factory=dict)  # the streams read from archives

    @property
    def streams(self) -> dict[str, ExtractorSettings]:
        return {**self.extractors, **self.imported}

    @cached_property
    def model(self) -> "Model":
        """Built on first use, so that a refusal never waits for PyTorch."""
        from momentgraph.models.base import build_model
        from momentgraph.utils.devices import pick_device

        return self.folder.load().to(pick_device()) if self.folder else build_model(self.settings, {})

    def announce_length(self, video: Path) -> None:
        """Tell the user that a video is longer than those that the model learnt from."""
        if self.model.learnt_parameters():
            remedy = (
                "" if self.settings.any_length else f", so it reads {self.window_seconds:.0f} s at a time"
            )
            known = f"the {self.whole_seconds:.0f} s that the model is known to handle"
            console.print(f"{video} is longer than {known}{remedy}.")


def from_folder(
    path: Path,
    copies: Sequence[str],
    trusted: Sequence[str],
    archives: Mapping[str, Sequence[Path]] | None = None,
) -> LoadedModel:
    """Load a model folder. `archives` hold the features of the streams that it imported."""
    folder, rebuild = ModelFolder(path, trusted), Rebuilder(path, copies, trusted)
    saved, features, settings = folder.card.inference, folder.card.provenance.features, folder.settings
    try:
        imported = {
            name: rebuild.imported(saved.extractors[name], own) for name, own in (archives or {}).items()
        }
        extractors = {
            name: rebuild.extractor(own) for name, own in saved.extractors.items() if name not in imported
        }
        language = {part: rebuild.language(own) for part, own in saved.language.items()}
        sources, streams = {**extractors, **imported}, set(settings.inputs) - {"sentence", "words"}
        has_streams = not settings.lacking(sources) and sources.keys() == features.keys() <= streams
        has_language = language.keys() == ({"parser", "words"} if "words" in settings.inputs else set())
        has_roles = all(own.role in sources[name].roles for name, own in saved.extractors.items())
        if not (has_streams and has_language and has_roles) or settings.objections(sources):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path / CARD} is damaged: it does not say what {settings.name} reads") from None
    for name, own in extractors.items():
        trained = features[name]  # whose weights, and text side, have been verified
        if replace(own.identity(name), weights=trained.weights, space=trained.space) != trained:
            raise InputError(
                f"{path} was trained on {name} features that this release's {own.name} no longer computes; "
                "train it again"
            )
    roles = {name: own.role for name, own in saved.extractors.items()}
    return LoadedModel(
        settings, extractors, roles, saved.usual_seconds, saved.longest_seconds, language, folder, imported
    )


def training_free(
    task: str,
    name: str | None,
    weights: str | None,
    trusted: Sequence[str],
    modalities: Sequence[str] = MODALITIES,
) -> LoadedModel:
    """The method that needs no training, on the extractor `name` or the usual ones for these `modalities`."""

    def encoder(name: str, weights: str | None, role: Role) -> ModelSource:
        settings = named_extractor(name, weights, trusted)
        if not (isinstance(settings, ModelSource) and role in settings.roles and settings.text_encoder):
            raise InputError(f"{name} cannot compare {role} features with text")
        settings.weights_id()  # fails on absent weights before a video is decoded
        return settings

    if task == "grounding":
        visual = encoder(name or PICTURE_ENCODERS[task], weights, "visual")
        return LoadedModel(SimilaritySettings(), {"visual": visual}, {"visual": "visual"})
    if weights and not name:
        raise InputError("say whose weights these are, with --extractor imagebind or --extractor clap")
    chosen = named_extractor(name, weights, trusted).roles if name else ()
    extractors: dict[str, ModelSource] = {}
    # An extractor that only sees leaves the sound unheard.
    if "audio" in modalities and not (
        "visual" in chosen and "audio" not in chosen and "visual" in modalities
    ):
        try:
            extractors["audio"] = encoder(name or ready_event_extractors()["audio"], weights, "audio")
        except InputError as error:
            choice = (
                "--extractor NAME and --weights PATH choose another, and a trained --model brings its own."
            )
            raise InputError(f"{error}\n{SOUND_ENCODERS} {choice}") from None
    if "visual" in modalities:
        if name and ("visual" in chosen or not extractors):
            picture = encoder(name, weights, "visual")
        else:
            picture = encoder(
                PICTURE_ENCODERS[task] if name else ready_event_extractors()["visual"], None, "visual"
            )
        extractors = {"visual": picture, **extractors}
    return LoadedModel(TrainingFreeSettings(), extractors, {role: role for role in extractors})
