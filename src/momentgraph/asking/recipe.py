"""The extractors, parser and word vectors that a model reads, rebuilt from its folder's record.

The record is data from anywhere. It can name weights, which are verified and never unpickled without
restriction, but it cannot have code imported unless the user names that code too.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from momentgraph import layout
from momentgraph.errors import InputError
from momentgraph.extractors.catalogue import BoundAudioSettings, extractor_kind
from momentgraph.extractors.settings import HubSource, Identity, ModelSource, Role
from momentgraph.extractors.weights import default_path
from momentgraph.files import file_sha256
from momentgraph.language.settings import ParserSettings, WordVectorSettings
from momentgraph.training.folder import SOUND_MAP, ModelCard

Language = TypeVar("Language", ParserSettings, WordVectorSettings)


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
        kind, placement = self._kind(identity.extractor), dict(self.placements.get(str(identity), {}))
        recorded = placement.pop("weights", None)
        if not Path(placement.get("labels", "")).expanduser().is_file():
            placement.pop("labels", None)  # the published list is downloaded instead
        for weights in self._candidates(kind, identity, recorded):
            with suppress(InputError, OSError, ValueError):
                settings = kind.model_validate(identity.settings | placement | weights)
                if settings.weights_id() == identity.weights:
                    return settings
        raise self._missing(f"{identity.extractor}'s weights", identity.weights, recorded)

    def _candidates(
        self, kind: type[ModelSource], identity: Identity, recorded: str | None
    ) -> Iterator[dict]:
        name, is_on_hub, revision = identity.weights.partition("@")
        if is_on_hub and issubclass(kind, HubSource):
            yield {"weights": name, "revision": revision}
        if kind is BoundAudioSettings:
            yield {"weights": str(self.folder / SOUND_MAP)}
            # The first release left the map in the workspace, five folders up from a model's.
            if len(parents := self.folder.resolve().parents) > 4:
                yield {"weights": str(parents[4] / layout.sound_map(parents[1].name))}
        yield from ({"weights": path} for path in (*self.copies, recorded) if path)
        yield {}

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
        for path in (Path(place).expanduser() for place in places if place):
            if path.is_file() and file_sha256(path) == record["weights"]:
                return kind.model_validate({"name": record["name"], "weights": path})
        raise self._missing(f"the file of {record['name']}", record["weights"], recorded)

    def _missing(self, what: str, checksum: str, recorded: str | None) -> InputError:
        place = f", which lay at {recorded}" if recorded else ""
        return InputError(
            f"{self.folder} needs {what} with the checksum {checksum}{place}. "
            "Give your copy with --weights, or with `weights=` in Python"
        )
