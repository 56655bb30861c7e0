"""The extractors, parser and word vectors of a model, as its folder records them, and rebuilt from that.

The record is data from anywhere. It can name weights on this machine, which are verified and screened,
but it cannot have code imported, or a stranger's model downloaded, unless the user names that too.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from momentgraph.extractors.catalogue import (
    EXTRACTORS,
    BoundAudioSettings,
    FasterRcnnSettings,
    ImportedSettings,
    extractor_kind,
)
from momentgraph.extractors.common.screening import check_extractor_limits, screen_weights
from momentgraph.extractors.common.weights import MODEL_FILES, default_path, is_hub_name
from momentgraph.extractors.settings import ExtractorSettings, HubSource, ModelSource
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.utils.errors import InputError
from momentgraph.utils.hashing import digest, file_sha256

SOUND_MAP = "sound-map.safetensors"
NOT_RECORDED = {"text", "paired", "sha256", "path"}
VERSION_1_FILES = ("*.json", "*.safetensors", "*.txt", "pytorch_model.bin")  # those in a folder's checksum
COMMIT = re.compile("[0-9a-f]{40}")  # it becomes a path in the cache


@dataclass(frozen=True)
class Component:
    name: str  # a built-in, or module:Class
    role: str  # an extractor's role, "text", "parser" or "words"
    settings: dict[str, Any]
    checksum: str | None  # of its weights
    text_encoder: "Component | None" = None  # where another extractor is its text side


def record_extractor(extractor: ExtractorSettings, role: str, checksum: str, space: str | None) -> Component:
    """Record an extractor's resolved settings. Weights in their default place leave no path."""
    settings = extractor.model_dump(mode="json", exclude=NOT_RECORDED)
    weights = settings.pop("weights", "")
    if isinstance(extractor, BoundAudioSettings):
        settings["weights"] = SOUND_MAP
    elif isinstance(extractor, HubSource) and "@" in checksum:
        settings |= {"weights": weights, "revision": checksum.rpartition("@")[2]}
    elif weights == FasterRcnnSettings.hub_copy:
        settings["weights"] = weights
    elif weights and weights != type(extractor).model_fields["weights"].get_default(
        call_default_factory=True
    ):
        settings["weights"] = _portable(weights)
    if settings.get("labels"):
        settings["labels"] = _portable(settings["labels"])
    paired = record_extractor(extractor.paired, "text", str(space), None) if extractor.paired else None
    return Component(extractor.name, role, settings, checksum, paired)


def record_language(
    settings: ParserSettings | WordVectorSettings, role: str, checksum: str | None
) -> Component:
    return Component(
        settings.name, role, {"weights": _portable(settings.weights)} if settings.weights else {}, checksum
    )


def _portable(place: str | Path) -> str:
    """Make a path absolute, without the user's name."""
    path, home = Path(place).expanduser().absolute(), Path.home()
    return ("~" / path.relative_to(home) if path.is_relative_to(home) else path).as_posix()


def _checksums(settings: ModelSource) -> Iterator[str]:
    """The checksum of some weights, and for a folder also the one that format version 1 recorded."""
    yield (checksum := settings.weights_id())
    if settings.weights and (folder := Path(settings.weights)).is_dir():
        files = (file for pattern in VERSION_1_FILES for file in folder.glob(pattern))
        yield checksum[:-64] + digest({file.name: file_sha256(file) for file in files})


def require_trust(folder: Path, name: str, trusted: Sequence[str]) -> None:
    if ":" in name and name not in trusted:
        raise InputError(
            f"{folder} needs the plug-in {name!r}, and importing it runs its code. "
            "If you trust that, name it with --trust, or with `trust=` in Python"
        )


@dataclass(frozen=True)
class Rebuilder:
    """Makes settings from a folder's components. `copies` are weights that have moved since training."""

    folder: Path
    copies: Sequence[str]
    trusted: Sequence[str]

    def extractor(self, component: Component) -> ModelSource:
        require_trust(self.folder, component.name, self.trusted)
        if (kind := extractor_kind(component.name)) is ImportedSettings:
            raise InputError(
                f"{self.folder} was trained on 'imported' features, which cannot be computed from a video "
                "here. `momentgraph predict --features` answers from an archive of them"
            )
        if kind is None or not issubclass(kind, ModelSource):
            raise InputError(
                f"{self.folder} was trained on {component.name!r} features, which cannot be computed from a "
                "video here"
            )
        values = {key: value for key, value in component.settings.items() if key not in NOT_RECORDED}
        recorded, revision, labels = (values.pop(key, None) for key in ("weights", "revision", "labels"))
        if (file := self._here(labels)) and file.is_file():
            values["labels"] = file  # otherwise the published list is downloaded
        for weights in self._candidates(kind, recorded, revision):
            with suppress(InputError, OSError, ValueError):
                if str(component.checksum) in _checksums(settings := kind.model_validate(values | weights)):
                    break
        else:
            raise self._missing(f"{component.name}'s weights", component)
        check_extractor_limits(settings, self.folder / "model.json")
        return settings.model_copy(
            update={"paired": component.text_encoder and self.extractor(component.text_encoder)}
        )

    def imported(self, component: Component, archives: Sequence[Path]) -> ImportedSettings:
        """Make the settings that read other archives just as the model's own were read."""
        values = {key: value for key, value in component.settings.items() if key not in NOT_RECORDED}
        if labels := values.get("labels"):
            places = [copy for copy in self._copies() if copy.name == Path(labels).name]
            if not (found := next(filter(None, map(self._here, [*places, labels])), None)):
                raise InputError(f"{self.folder} needs the names in {labels}; give your copy with --weights")
            values["labels"] = found
        settings = ImportedSettings.model_validate(values | {"path": tuple(archives)})
        check_extractor_limits(settings, self.folder / "model.json")
        paired = component.text_encoder and self.extractor(component.text_encoder)
        return settings.model_copy(update={"paired": paired, "text": paired and paired.name})

    def language(self, component: Component) -> Any:
        """Make the settings of a parser, a table of word vectors, or the extractor that encodes words."""
        if component.role == "text":
            return self.extractor(component)
        kind = ParserSettings if component.role == "parser" else WordVectorSettings
        if not component.checksum:
            return kind.model_validate({"name": component.name})
        places = [*self._copies(), component.settings.get("weights"), *sorted(default_path("").glob("*"))]
        for path in filter(None, map(self._here, places)):
            if path.is_file() and file_sha256(path) == component.checksum:
                return kind.model_validate({"name": component.name, "weights": path})
        raise self._missing(f"the file of {component.name}", component)

    def _candidates(self, kind: type[ModelSource], recorded: Any, revision: Any) -> Iterator[dict[str, str]]:
        if issubclass(kind, HubSource) and COMMIT.fullmatch(str(revision)) and is_hub_name(str(recorded)):
            self._allow_download(kind, recorded, revision)
            yield {"weights": recorded, "revision": revision}
        for path in filter(None, map(self._here, [*self._copies(), recorded])):
            if kind.name in EXTRACTORS:
                screen_weights(path)  # before it is hashed
            yield {"weights": str(path)}
        yield {}
        if kind is FasterRcnnSettings and recorded == FasterRcnnSettings.hub_copy:
            yield {"weights": recorded}

    def _allow_download(self, kind: type[HubSource], name: str, commit: str) -> None:
        from huggingface_hub import try_to_load_from_cache

        if name == kind.model_fields["weights"].default and kind.pinned_revisions.get(name, commit) == commit:
            return
        if name not in self.trusted and not try_to_load_from_cache(name, "config.json", revision=commit):
            raise InputError(
                f"{self.folder} would download {name} from the model hub. If you want that, "
                f"add --trust {name}, or `trust=` in Python"
            )

    def _copies(self) -> list[Path]:
        return [Path(copy).expanduser().absolute() for copy in self.copies]

    def _here(self, place: str | Path | None) -> Path | None:
        """Return the absolute path, if it leads to plain files. Hashing a device or a pipe need never end."""
        with suppress(OSError, ValueError, RuntimeError):
            if place and (path := (self.folder / Path(place).expanduser()).absolute()).exists():
                files = (
                    [file for name in MODEL_FILES for file in path.glob(name)] if path.is_dir() else [path]
                )
                return path if all(file.is_file() for file in files) else None
        return None

    def _missing(self, what: str, component: Component) -> InputError:
        place = f", which lay at {recorded}" if (recorded := component.settings.get("weights")) else ""
        return InputError(
            f"{self.folder} needs {what} with the checksum {component.checksum}{place}. "
            "Give your copy with --weights, or with `weights=` in Python"
        )
