"""The shape of params.yaml. An unknown key is an error."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import NonNegativeInt, ValidationError

from momentgraph.datasets.settings import DemoSettings, SoundRule
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.settings import Settings

Section = TypeVar("Section", bound=Settings)
Entries = dict[str, dict[str, Any] | None]


class Selection(Settings):
    datasets: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    compare_with: str | None = None  # the row that the others' differences are from


class DatasetSettings(Settings):
    """One entry of `datasets`. What is left out comes from the preset, or else is the task's usual choice."""

    preset: str | None = None
    demo: DemoSettings | None = None
    videos: Path | None = None
    annotations: Path | tuple[Path, ...] | None = None
    format: str | None = None  # a reader's name or `module:Class`; by default, told from the files
    pool: Path | None = None  # unlabelled clips, for bound-audio
    without_sound: SoundRule = "skip"
    split: SplitSettings = SplitSettings()
    visual: str | None = None
    audio: str | None = None
    actions: str | None = None
    objects: str | None = None
    streams: dict[str, str] = {}  # further streams, each with its extractor
    model_defaults: Entries = {}  # the `models` section overrides these


class Params(Settings):
    events: Selection = Selection()
    grounding: Selection = Selection()
    seeds: tuple[NonNegativeInt, ...] = (0,)
    datasets: dict[str, DatasetSettings] = {}
    extractors: Entries = {}
    models: Entries = {}
    parser: ParserSettings = ParserSettings()
    word_vectors: WordVectorSettings = WordVectorSettings()


def validate(kind: type[Section], values: object, *place: str) -> Section:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        plain = {"extra_forbidden": "unknown key", "missing": "must be given"}
        lines = [
            f"{'.'.join(map(str, (*place, *fault['loc'])))}: "
            + plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()
        ]
        raise InputError(bullet_list("params.yaml has settings that are not valid:", lines)) from None


def overlay(*layers: Entries) -> Entries:
    """Merge sections: later layers change single settings of earlier ones' entries."""
    merged: Entries = {}
    for layer in layers:
        for name, entry in layer.items():
            merged[name] = (merged.get(name) or {}) | (entry or {})
    return merged


def resolve(
    section: str, name: str, entries: Entries, find: Callable[[str], type[Section] | None], built_in: Mapping
) -> Section:
    """The settings of an entry, laid over those of its `base`: a built-in, a plug-in or another entry."""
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
    if (kind := find(base)) is None:
        known = ", ".join(dict.fromkeys([*built_in, *(entry for entry in entries if entry not in chain)]))
        raise InputError(f"{base!r} is not among the {section} ({known}); name one, or give it a base")
    return validate(kind, values, section, name)
