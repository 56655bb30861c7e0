"""The extractors, parser and word vectors that a model reads, rebuilt from its folder's record.

The record is data from anywhere. It can name weights on this machine, which are verified and screened,
but it cannot have code imported, or a stranger's model downloaded, unless the user names that too.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from momentgraph.extractors.catalogue import EXTRACTORS, BoundAudioSettings, extractor_kind
from momentgraph.extractors.common.screening import check_extractor_limits, screen_weights
from momentgraph.extractors.common.weights import MODEL_FILES, default_path, is_hub_name
from momentgraph.extractors.settings import PLACEMENT, HubSource, Identity, ModelSource, Role
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.pipeline import layout
from momentgraph.training.folder import CARD, SOUND_MAP, ModelCard
from momentgraph.utils.errors import InputError
from momentgraph.utils.hashing import file_sha256

Language = TypeVar("Language", ParserSettings, WordVectorSettings)

COMMIT = re.compile("[0-9a-f]{40}")  # it becomes a path in the cache


class Recipe:
    def __init__(self, folder: Path, card: ModelCard, copies: Sequence[str], trusted: Sequence[str]) -> None:
        self.folder, self.provenance, self.copies, self.trusted = folder, card.provenance, copies, trusted
        self.placements = card.circumstances.placements if card.circumstances else {}
        self.text_encoders = card.circumstances.text_encoders if card.circumstances else {}

    def extractors(self) -> dict[Role, ModelSource]:
        return {role: self._rebuild(identity, role) for role, identity in self.provenance.features.items()}

    def parser(self) -> ParserSettings:
        return self._language(ParserSettings, "parser")

    def word_vectors(self) -> WordVectorSettings | ModelSource:
        """A table of words, or a text encoder."""
        record = self.provenance.language["words"]
        if record["name"] == "encoder":
            return self._text_encoder(record["weights"])
        return self._language(WordVectorSettings, "words")

    def _rebuild(self, identity: Identity, role: str) -> ModelSource:
        settings = self._with_weights(identity)
        if identity.space not in (None, settings.space()):
            settings = settings.model_copy(update={"paired": self._text_encoder(str(identity.space))})
        if settings.identity(role) != identity:
            raise InputError(
                f"{self.folder} was trained on {role} features that this release's {identity.extractor} no "
                "longer computes; train it again"
            )
        return settings

    def _kind(self, name: str) -> type[ModelSource]:
        if ":" in name and name not in self.trusted:
            raise InputError(
                f"{self.folder} reads features from the plug-in {name!r}, and importing it runs its code. "
                "If you trust that, name it with --trust, or with `trust=` in Python"
            )
        kind = extractor_kind(name)
        if kind is None or not issubclass(kind, ModelSource):
            raise InputError(
                f"{self.folder} was trained on {name!r} features, which cannot be computed from a video here"
            )
        return kind

    def _with_weights(self, identity: Identity) -> ModelSource:
        kind, placement = self._kind(identity.extractor), self.placements.get(str(identity), {})
        values = {key: value for key, value in identity.settings.items() if key not in {*PLACEMENT, "paired"}}
        if "precision" in placement:
            values["precision"] = placement["precision"]
        if (labels := _here(placement.get("labels"))) and labels.is_file():
            values["labels"] = labels  # otherwise the published list is downloaded
        for weights in self._candidates(kind, identity, recorded := placement.get("weights")):
            with suppress(InputError, OSError, ValueError):
                settings = kind.model_validate(values | weights)
                if settings.weights_id() == identity.weights:
                    break
        else:
            raise self._missing(f"{identity.extractor}'s weights", identity.weights, recorded)
        check_extractor_limits(settings, self.folder / CARD)
        return settings

    def _candidates(
        self, kind: type[ModelSource], identity: Identity, recorded: str | None
    ) -> Iterator[dict]:
        name, _, commit = identity.weights.partition("@")
        if issubclass(kind, HubSource) and is_hub_name(name) and COMMIT.fullmatch(commit):
            self._allow_download(kind, name, commit)
            yield {"weights": name, "revision": commit}
        places: list[str | Path | None] = [*self.copies, recorded]
        if kind is BoundAudioSettings:
            # The first release left the map in the workspace, five folders up from a model's.
            parents = self.folder.resolve().parents
            in_workspace = parents[4] / layout.sound_map(parents[1].name) if len(parents) > 4 else None
            places = [self.folder / SOUND_MAP, in_workspace, *places]
        for path in filter(None, map(_here, places)):
            if kind.name in EXTRACTORS:
                screen_weights(path)  # before it is hashed
            yield {"weights": str(path)}
        yield {}

    def _allow_download(self, kind: type[HubSource], name: str, commit: str) -> None:
        from huggingface_hub import try_to_load_from_cache

        is_default = name == kind.model_fields["weights"].default
        if is_default and kind.pinned_revisions.get(name, commit) == commit:
            return
        if name not in self.trusted and not try_to_load_from_cache(name, "config.json", revision=commit):
            raise InputError(
                f"{self.folder} would download {name} from the model hub. If you want that, "
                f"add --trust {name}, or `trust=` in Python"
            )

    def _text_encoder(self, space: str) -> ModelSource:
        if identity := self.text_encoders.get(space):
            return self._with_weights(identity)
        for identity in self.provenance.features.values():
            if identity.weights == space:
                return self._with_weights(identity)
        raise InputError(
            f"{self.folder} does not record which extractor encodes text as {space}; train it again"
        )

    def _language(self, kind: type[Language], part: str) -> Language:
        record, recorded = self.provenance.language[part], self.placements.get(part, {}).get("weights")
        if not record["weights"]:
            return kind.model_validate({"name": record["name"]})
        places: list[str | Path | None] = [*self.copies, recorded, *sorted(default_path("").glob("*"))]
        for path in filter(None, map(_here, places)):
            if path.is_file() and file_sha256(path) == record["weights"]:
                return kind.model_validate({"name": record["name"], "weights": path})
        raise self._missing(f"the file of {record['name']}", record["weights"], recorded)

    def _missing(self, what: str, checksum: str, recorded: str | None) -> InputError:
        place = f", which lay at {recorded}" if recorded else ""
        return InputError(
            f"{self.folder} needs {what} with the checksum {checksum}{place}. "
            "Give your copy with --weights, or with `weights=` in Python"
        )


def _here(place: str | Path | None) -> Path | None:
    """Absolute, so that it cannot pass for a name on the hub. Hashing a device or a pipe need never end."""
    with suppress(OSError, ValueError, RuntimeError):
        if place and (path := Path(place).expanduser().absolute()).exists():
            files = [file for name in MODEL_FILES for file in path.glob(name)] if path.is_dir() else [path]
            return path if all(file.is_file() for file in files) else None
    return None
