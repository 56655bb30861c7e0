"""What every entry of the `extractors` section has, and what identifies a stream of features."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveFloat

from momentgraph.extractors.common import weights as locations
from momentgraph.utils import limits
from momentgraph.utils.downloads import hub_file
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json
from momentgraph.utils.hashing import digest
from momentgraph.utils.settings import Settings

Role = Literal["visual", "audio", "actions", "objects"]
LABEL_ROLES = ("actions", "objects")
# Settings that change no feature. Content hashes stand for the paths.
PLACEMENT = {"weights", "revision", "sha256", "precision", "path", "labels", "text", "multilingual"}
MULTILINGUAL_NAMES = re.compile("multilingual|siglip2|labse|worldwide|altclip|qwen3", re.IGNORECASE)


@dataclass(frozen=True)
class Identity:
    """What a model checks before it accepts features. Device, precision and library versions are left out."""

    extractor: str
    recipe: int  # raised when a release changes what the extractor computes
    weights: str
    settings: dict[str, Any]
    space: str | None  # the text encoder that the vectors can be compared with

    def __str__(self) -> str:
        return f"{self.extractor} ({digest(self)[:8]})"


class ExtractorSettings(Settings):
    """What is known of a source of features without loading it."""

    name: ClassVar[str]
    implementation: ClassVar[str]
    roles: ClassVar[tuple[Role, ...]]
    recipe: ClassVar[int] = 1
    has_text_tower: ClassVar[bool] = False
    takes_any_text: ClassVar[bool] = False  # only the user knows which space its vectors are in

    text: str | None = None  # the extractor whose text tower shares this one's space
    paired: "ModelSource | None" = Field(None, exclude=True)  # `text`, once it is looked up

    @property
    def text_encoder(self) -> "ModelSource | None":
        return self.paired

    def weights_id(self) -> str:
        raise NotImplementedError

    def result_settings(self, role: str | None) -> dict[str, Any]:
        """The settings that change one role's results. Without a role: those that change the encoding."""
        other_roles = {other for other in LABEL_ROLES if other != role}
        unused = {"step_seconds"} if role == "text" else set()
        return self.model_dump(mode="json", exclude=PLACEMENT | other_roles | unused)

    def space(self) -> str | None:
        """The weights of the text encoder that the vectors can be compared with, if there is one."""
        return self.text_encoder.weights_id() if self.text_encoder else None

    def identity(self, role: str | None) -> Identity:
        return Identity(self.name, self.recipe, self.weights_id(), self.result_settings(role), self.space())

    def caveats(self, corpora: tuple[str, ...]) -> list[str]:
        """What a table must say about these features, on a data set whose videos come from `corpora`."""
        return []

    def has_seen(self, corpora: tuple[str, ...]) -> bool:
        """Whether the model behind the features was trained on one of these collections of videos."""
        return False


class ModelSource(ExtractorSettings):
    """An extractor that runs a network here."""

    remedy: ClassVar[str] = "Set `weights` to their path."

    weights: str
    sha256: str | None = Field(None, pattern="^[0-9a-f]{64}$")
    step_seconds: PositiveFloat = 1.0
    precision: Literal["auto", "float32"] = "auto"
    multilingual: bool | None = None  # by default, told from the name of its weights

    @property
    def is_multilingual(self) -> bool:
        """Whether its text tower knows languages besides English."""
        is_named_so = bool(MULTILINGUAL_NAMES.search(f"{self.name} {Path(self.weights).name}"))
        return is_named_so if self.multilingual is None else self.multilingual

    @property
    def text_encoder(self) -> "ModelSource | None":
        return self.paired or (self if self.has_text_tower else None)

    def weights_id(self) -> str:
        return locations.local_checksum(Path(self.weights).expanduser(), self.sha256, self.remedy)

    def weights_path(self) -> Path:
        return locations.require(Path(self.weights).expanduser(), self.remedy)


class HubSource(ModelSource):
    """An extractor whose `weights` name a model on the hub, or a folder in the same layout."""

    pinned_revisions: ClassVar[dict[str, str]] = {}
    model_types: ClassVar[tuple[str, ...]] = ()  # of config.json, where only some will do
    remedy = "Set `weights` to a model's name on the hub, or to a folder that holds its files."

    revision: str | None = None

    def commit(self) -> str:
        revision = self.revision or self.pinned_revisions.get(self.weights)
        if revision and len(revision) == 40:
            return revision
        return hub_file(self.weights, revision, "config.json").parent.name

    def weights_id(self) -> str:
        if locations.is_hub_name(self.weights):
            return f"{self.weights}@{self.commit()}"
        return super().weights_id()

    def weights_path(self) -> Path:
        self.check_kind()
        if locations.is_hub_name(self.weights):
            return locations.hub_model(self.weights, self.commit())
        return super().weights_path()

    def config(self) -> dict[str, Any]:
        """Read the model's config.json, without downloading its weights."""
        if locations.is_hub_name(self.weights):
            path = hub_file(self.weights, self.commit(), "config.json")
        else:
            path = locations.require(Path(self.weights).expanduser() / "config.json", self.remedy)
        limits.check_file(path, limits.DESCRIPTION)
        return read_json(path, dict[str, Any])

    def check_kind(self) -> None:
        """Refuse a model that this extractor cannot run."""
        if self.model_types and (found := self.config().get("model_type")) not in (None, *self.model_types):
            raise InputError(
                f"{self.weights} is a {found} model, which {self.name} cannot run. "
                "If it encodes text too, give it `base: dual-encoder`."
            )


class LabelsByText(ModelSource):
    """An encoder with a text tower, which can label frames by their similarity to any list of names."""

    has_text_tower = True

    actions: tuple[str, ...] | None = Field(None, min_length=1)  # by default, the Kinetics-400 classes
    objects: tuple[str, ...] | None = Field(None, min_length=1)  # by default, the COCO classes


ExtractorSettings.model_rebuild()
