"""params.yaml, read into frozen sections. An unknown key, or a choice that cannot work, is an error."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import NonNegativeInt, ValidationError

from momentgraph import layout
from momentgraph.datasets.settings import SourceSettings
from momentgraph.errors import InputError, bullet_list
from momentgraph.events.settings import EVENT_MODELS
from momentgraph.extractors.settings import EXTRACTORS, BoundAudioSettings, ExtractorSettings, Role
from momentgraph.extractors.weights import local_checksum
from momentgraph.grounding.settings import GROUNDING_MODELS
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.settings import Settings
from momentgraph.splits.settings import SplitSettings
from momentgraph.training.settings import ModelSettings, Task

Section = TypeVar("Section", bound=Settings)

MODELS: dict[str, type[ModelSettings]] = {kind.name: kind for kind in (*EVENT_MODELS, *GROUNDING_MODELS)}
# Names become parts of paths, stage names and command lines.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]*")


class Selection(Settings):
    datasets: tuple[str, ...] = ()
    models: tuple[str, ...] = ()


class DatasetSettings(SourceSettings):
    """A role left out takes the task's usual extractor."""

    split: SplitSettings = SplitSettings()
    visual: str | None = None
    audio: str | None = None
    actions: str | None = None
    objects: str | None = None
    pool: Path | None = None  # unlabelled clips, for bound-audio


DEFAULT_EXTRACTORS: dict[Task, dict[Role, str]] = {
    "events": {"visual": "imagebind", "audio": "imagebind"},
    "grounding": {"visual": "xclip", "actions": "xclip", "objects": "detr"},
}


class Params(Settings):
    events: Selection = Selection()
    grounding: Selection = Selection()
    seeds: tuple[NonNegativeInt, ...] = (0,)
    datasets: dict[str, DatasetSettings] = {}
    extractors: dict[str, dict[str, Any] | None] = {}
    models: dict[str, dict[str, Any] | None] = {}
    parser: ParserSettings = ParserSettings()
    word_vectors: WordVectorSettings = WordVectorSettings()

    @cached_property
    def selections(self) -> dict[Task, Selection]:
        return {"events": self.events, "grounding": self.grounding}

    def task(self, dataset: str) -> Task:
        return "events" if dataset in self.events.datasets else "grounding"

    def runs(self, dataset: str) -> list[layout.Run]:
        models = self.selections[self.task(dataset)].models
        return [layout.Run(dataset, model, seed) for model in models for seed in self.seeds]

    def videos(self, dataset: str) -> Path:
        return (self.datasets[dataset].videos or layout.demo(dataset) / "videos").expanduser()

    def annotations(self, dataset: str) -> list[Path]:
        given = self.datasets[dataset].annotations or layout.demo(dataset) / "annotations.csv"
        return [path.expanduser() for path in (given if isinstance(given, tuple) else [given])]

    def pool(self, dataset: str) -> Path:
        return (self.datasets[dataset].pool or layout.demo(dataset) / "pool").expanduser()

    def roles(self, dataset: str) -> dict[Role, ExtractorSettings]:
        """The extractor for each role. A data set whose models read no labels runs no detector."""
        read = {role for run in self.runs(dataset) for role in self.model(run.model).inputs}
        roles = {
            role: self.extractor(getattr(self.datasets[dataset], role) or default)
            for role, default in DEFAULT_EXTRACTORS[self.task(dataset)].items()
            if role in read or role in ("visual", "audio")
        }
        if isinstance(audio := roles.get("audio"), BoundAudioSettings):
            bound = {"weights": str(layout.sound_map(dataset)), "partner": roles["visual"]}
            roles["audio"] = audio.model_copy(update=bound)
        return roles

    def language_identity(self) -> dict[str, Any]:
        """The parser and the word vectors, with content hashes in place of paths."""
        identity = {}
        for part, settings in (("parser", self.parser), ("words", self.word_vectors)):
            weights = settings.weights and local_checksum(
                settings.weights.expanduser(), None, "Correct `weights`."
            )
            identity[part] = {"name": settings.name, "weights": weights}
        if self.word_vectors.encoder:
            identity["words"]["weights"] = self.extractor(self.word_vectors.encoder).space()
        return identity

    def extractor(self, name: str) -> ExtractorSettings:
        return _resolve("extractors", name, self.extractors, EXTRACTORS)

    def model(self, name: str) -> ModelSettings:
        return _resolve("models", name, self.models, MODELS)


def load_params(path: Path = Path("params.yaml")) -> Params:
    try:
        values = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    params = _validate(Params, values, ())
    for name in params.extractors:
        params.extractor(name)
    for name in params.models:
        params.model(name)
    if problems := _selection_problems(params) or _pairing_problems(params):
        raise InputError(bullet_list(f"{path} asks for something that cannot work:", problems))
    return params


def _resolve(
    section: str, name: str, entries: Mapping[str, dict[str, Any] | None], kinds: Mapping[str, type[Section]]
) -> Section:
    """An entry is a built-in's changed settings, or names its `base`: a built-in or another entry."""
    values: dict[str, Any] = {}
    chain = [name]
    while True:
        entry = dict(entries.get(chain[-1]) or {})
        base = str(entry.pop("base", chain[-1]))
        values = entry | values
        if base == chain[-1]:
            break
        if base in chain:
            raise InputError(f"params.yaml: {section} {' -> '.join([*chain, base])} are each other's base")
        chain.append(base)
    if base not in kinds:
        known = ", ".join(dict.fromkeys([*kinds, *(entry for entry in entries if entry not in chain)]))
        raise InputError(
            f"params.yaml: {base!r} is not among the {section} ({known}); name one, or give it a base"
        )
    return _validate(kinds[base], values, (section, name))


def _validate(kind: type[Section], values: object, place: tuple[str, ...]) -> Section:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        lines = [
            f"{'.'.join(map(str, (*place, *fault['loc'])))}: "
            + (
                "unknown key"
                if fault["type"] == "extra_forbidden"
                else fault["msg"].removeprefix("Value error, ")
            )
            for fault in error.errors()
        ]
        raise InputError(bullet_list("params.yaml has settings that are not valid:", lines)) from None


def _selection_problems(params: Params) -> list[str]:
    datasets = params.events.datasets + params.grounding.datasets
    models = params.events.models + params.grounding.models
    problems = [
        f"data set {name!r} is not defined under `datasets`"
        for name in datasets
        if name not in params.datasets
    ]
    problems += [
        f"{name!r} may hold only letters, digits and _.+-"
        for name in datasets + models
        if not NAME.fullmatch(name)
    ]
    for names in (datasets, models, params.seeds):
        problems += [f"{name!r} is listed twice" for name in dict.fromkeys(names) if names.count(name) > 1]
    if (encoder := params.word_vectors.encoder) and not params.extractor(encoder).text_encoder:
        problems.append(f"word_vectors.encoder: {encoder} has no text encoder")
    for task, selection in params.selections.items():
        problems += [
            f"{name} is no {task} model" for name in selection.models if params.model(name).task != task
        ]
    return problems


def _pairing_problems(params: Params) -> list[str]:
    """Bad pairs of extractors and models, found before anything is encoded."""
    problems = []
    for dataset in params.events.datasets + params.grounding.datasets:
        settings, task, roles = params.datasets[dataset], params.task(dataset), params.roles(dataset)
        found = [
            f"{task} has no {role} role"
            for role in get_args(Role)
            if getattr(settings, role) and role not in DEFAULT_EXTRACTORS[task]
        ]
        found += [f"{kind.name} gives no {role}" for role, kind in roles.items() if role not in kind.roles]
        if isinstance(roles.get("audio"), BoundAudioSettings) and not (settings.pool or settings.demo):
            found.append("bound-audio needs `pool`, a folder of unlabelled clips")
        if task == "events" and roles["audio"].step_seconds != roles["visual"].step_seconds:
            found.append("sound and picture share one grid, so their extractors need the same step_seconds")
        for name in params.selections[task].models:
            found += [f"{name} {fault}" for fault in params.model(name).objections(roles)]
        problems += [f"datasets.{dataset}: {problem}" for problem in found]
    return problems
