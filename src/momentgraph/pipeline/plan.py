"""What params.yaml means for one data set, once its preset and the defaults are filled in."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from momentgraph.extractors.catalogue import EXTRACTORS, BoundAudioSettings, extractor_kind
from momentgraph.extractors.common.weights import local_checksum
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings, Role
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.models.catalogue import MODELS, VARIANTS, model_kind
from momentgraph.models.imported import PredictionsSettings
from momentgraph.models.settings import MODALITIES, ModelSettings, TaskName
from momentgraph.pipeline import layout
from momentgraph.pipeline.params import Entries, Params, Section, overlay, resolve, validate
from momentgraph.pipeline.presets import Preset, presets
from momentgraph.splits.settings import SplitSettings

USUAL_EXTRACTORS: dict[TaskName, dict[str, str]] = {
    "events": {"visual": "imagebind", "audio": "imagebind"},
    "grounding": {"visual": "xclip", "actions": "xclip", "objects": "detr"},
}
TASK_ROLES = {"events": MODALITIES, "grounding": ("visual",)}  # in use whether or not a model reads them
ROLES: tuple[Role, ...] = get_args(Role)
PAPER_MODELS: dict[TaskName, str] = {"events": "hschg", "grounding": "visa"}
NO_EXTRACTOR = "none"
LANGUAGE_REMEDY = "docs/language.md says where to fetch them; put them there, or set `weights` to your copy."


class Plan:
    def __init__(self, params: Params, name: str) -> None:
        self.name, self.settings = name, params.datasets[name]
        self.task: TaskName = "events" if name in params.events.datasets else "grounding"
        self.preset = presets()[self.settings.preset] if self.settings.preset else Preset(task=self.task)
        self.model_names: tuple[str, ...] = getattr(params, self.task).models
        self.runs = [layout.Run(name, model, seed) for model in self.model_names for seed in params.seeds]
        self.seeds, self._compare_with = params.seeds, getattr(params, self.task).compare_with
        self.split = _over(SplitSettings, self.preset.split, self.settings.split, "source")
        self.parser = _over(ParserSettings, self.preset.parser, params.parser, "name")
        self.word_vectors = _over(WordVectorSettings, self.preset.word_vectors, params.word_vectors, "name")
        self._extractors = overlay(self.preset.extractors, params.extractors)
        self._models = overlay(self.preset.models, self.settings.model_defaults, params.models)

    @property
    def corpora(self) -> tuple[str, ...]:
        """The names that this data set's videos go by."""
        return ("demo",) if self.settings.demo else (self.name, *self.preset.corpora)

    @property
    def benchmark(self) -> str | None:
        """The preset whose published figures compare with this data set's. Regenerated splits have none."""
        return None if self.split.source == "regenerated" else self.settings.preset

    @property
    def videos(self) -> Path | None:
        return self._own_or_generated(self.settings.videos, "videos")

    @property
    def pool(self) -> Path | None:
        return self._own_or_generated(self.settings.pool, "pool")

    def _own_or_generated(self, own: Path | None, name: str) -> Path | None:
        return own or (layout.demo(self.name) / name if self.settings.demo else None)

    def annotations(self) -> list[Path]:
        """The annotation files. A preset's are downloaded, or verified in the folder given."""
        given = self.settings.annotations
        if self.preset.annotations and not isinstance(given, tuple):
            pinned = self.preset.annotations
            return [file.verify(given / file.name) if given else file.fetch() for file in pinned]
        given = given or layout.demo(self.name) / "annotations.csv"
        return list(given if isinstance(given, tuple) else [given])

    @cached_property
    def inputs(self) -> set[str]:
        """All that the selected models read."""
        return {part for name in self.model_names for part in self.model(name).inputs}

    @cached_property
    def extractor_names(self) -> dict[str, str]:
        """The extractor of every stream that the data set has, whether or not a model reads it."""
        written = {
            role: getattr(self.settings, role) for role in ROLES if role in self.settings.model_fields_set
        }
        names: dict[str, str | None] = {**USUAL_EXTRACTORS[self.task], **self.preset.roles}
        if not self.videos:
            names |= dict.fromkeys(LABEL_ROLES)
        names |= {role: name for role, name in written.items() if name or role in LABEL_ROLES}
        return {
            stream: name
            for stream, name in (names | self.settings.streams).items()
            if name and (name != NO_EXTRACTOR or (self.task, stream) == ("grounding", "visual"))
        }

    @cached_property
    def roles(self) -> dict[str, ExtractorSettings]:
        """The extractor of each stream in use: those that the task needs, and those that a model reads."""
        roles = {
            stream: self.extractor(name)
            for stream, name in self.extractor_names.items()
            if stream in TASK_ROLES[self.task] or stream in self.inputs
        }
        if isinstance(audio := roles.get("audio"), BoundAudioSettings) and "visual" in roles:
            bound = {"weights": str(layout.sound_map(self.name)), "paired": roles["visual"].text_encoder}
            roles["audio"] = audio.model_copy(update=bound)
        return roles

    @property
    def modalities(self) -> tuple[str, ...]:
        """What a video must have: a picture, a sound or both."""
        return tuple(role for role in TASK_ROLES[self.task] if role in self.roles)

    def role_of(self, stream: str) -> Role:
        """The role that a stream is extracted in. A further one is visual, or else audio."""
        if stream in ROLES:
            return stream
        offered = self.roles[stream].roles
        return "audio" if "audio" in offered and "visual" not in offered else "visual"

    def streams_in(self, group: str) -> list[str]:
        """The streams in use that one stage writes: a single role, or all further streams."""
        return [name for name in self.roles if group == (name if name in ROLES else layout.STREAMS)]

    def extractor(self, name: str) -> ExtractorSettings:
        return find_extractor(name, self._extractors)

    def model(self, name: str) -> ModelSettings:
        return find_model(name, self._models)

    @property
    def compare_with(self) -> str | None:
        """The model that the table's differences are from: the one named, the paper's, or the first."""
        usual = [name for name in (PAPER_MODELS[self.task], *self.model_names) if name in self.model_names]
        return self._compare_with or next(iter(usual), None)

    def drawn_seed(self, model: str) -> int | None:
        """The seed whose figures are drawn. The ablations have none."""
        return None if model in VARIANTS else next(iter(self.seeds), None)

    def language_identity(self, part: str) -> dict[str, Any]:
        """The "parser" or the "words", with a content hash in place of a path."""
        if part == "words" and self.word_vectors.encoder:
            return {"name": "encoder", "weights": self.extractor(self.word_vectors.encoder).space()}
        settings = self.parser if part == "parser" else self.word_vectors
        weights = settings.weights and local_checksum(settings.weights, None, LANGUAGE_REMEDY)
        return {"name": settings.name, "weights": weights}


def find_model(name: str, entries: Entries) -> ModelSettings:
    # An entry that names its own base is the user's model, even if a built-in variant has that name.
    variants = {key: entry for key, entry in VARIANTS.items() if "base" not in (entries.get(key) or {})}

    def find(base: str) -> type[ModelSettings] | None:
        return PredictionsSettings if base == PredictionsSettings.name else model_kind(base)

    return resolve("models", name, overlay(variants, entries), find, MODELS)


def find_extractor(
    name: str, entries: Entries, find: Callable[[str], type[ExtractorSettings] | None] = extractor_kind
) -> ExtractorSettings:
    settings = resolve("extractors", name, entries, find, EXTRACTORS)
    if not settings.text:
        return settings
    partner = resolve("extractors", settings.text, entries, find, EXTRACTORS)
    return settings.model_copy(update={"paired": partner if partner.has_text_tower else None})


def _over(kind: type[Section], preset: dict[str, Any], written: Section, choice: str) -> Section:
    """Lay written settings over the preset's, or replace them all where they make another `choice`."""
    values = written.model_dump(exclude_unset=True)
    is_same_choice = values.get(choice, preset.get(choice)) == preset.get(choice)
    return validate(kind, preset | values if is_same_choice else values)
