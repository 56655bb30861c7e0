"""The `extractors` section, and what identifies a stream of features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from momentgraph.errors import InputError
from momentgraph.extractors import weights as checkpoints
from momentgraph.files import cache_folder, digest
from momentgraph.settings import Settings

Role = Literal["visual", "audio", "actions", "objects"]
LABEL_ROLES = ("actions", "objects")
PINNED_REVISIONS = {
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}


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
    """What is known of an extractor without loading it."""

    name: ClassVar[str]
    implementation: ClassVar[str]
    roles: ClassVar[tuple[Role, ...]]
    recipe: ClassVar[int] = 1
    remedy: ClassVar[str] = "Set `weights` to their path."
    caveat: ClassVar[str | None] = None  # what a table of results must say

    weights: str
    sha256: str | None = Field(None, pattern="^[0-9a-f]{64}$")
    step_seconds: PositiveFloat = 1.0
    precision: Literal["auto", "float32"] = "auto"

    @property
    def text_encoder(self) -> "ExtractorSettings | None":
        """The extractor whose text tower shares this one's space."""
        return None

    def weights_id(self) -> str:
        return checkpoints.local_checksum(Path(self.weights).expanduser(), self.sha256, self.remedy)

    def weights_path(self) -> Path:
        return checkpoints.require(Path(self.weights).expanduser(), self.remedy)

    def result_settings(self, role: str | None) -> dict[str, Any]:
        """The settings that change one role's results. Without a role: those that change the encoding."""
        other_roles = {other for other in LABEL_ROLES if other != role}
        unused = {"step_seconds"} if role == "text" else set()
        placement = {"weights", "revision", "sha256", "precision"}
        return self.model_dump(mode="json", exclude=placement | other_roles | unused)

    def space(self) -> str | None:
        """Vectors can be compared only within one space; equal width is not enough."""
        return self.text_encoder.weights_id() if self.text_encoder else None

    def identity(self, role: str | None) -> Identity:
        return Identity(self.name, self.recipe, self.weights_id(), self.result_settings(role), self.space())


class HubSettings(ExtractorSettings):
    """`weights` names a model on the hub, or a folder in the same layout."""

    remedy = "Set `weights` to a model's name on the hub, or to a folder that holds its files."

    revision: str | None = None

    def commit(self) -> str:
        revision = self.revision or PINNED_REVISIONS.get(self.weights)
        if revision and len(revision) == 40:
            return revision
        return checkpoints.hub_file(self.weights, revision, "config.json").parent.name

    def weights_id(self) -> str:
        if checkpoints.is_hub_name(self.weights):
            return f"{self.weights}@{self.commit()}"
        return super().weights_id()

    def weights_path(self) -> Path:
        if checkpoints.is_hub_name(self.weights):
            return checkpoints.hub_model(self.weights, self.commit())
        return super().weights_path()


class ImageTextSettings(ExtractorSettings):
    """An encoder with a text tower, which can label frames by their similarity to any list of names."""

    actions: tuple[str, ...] | None = Field(None, min_length=1)  # by default, the Kinetics-400 classes
    objects: tuple[str, ...] | None = Field(None, min_length=1)  # by default, the COCO classes

    @property
    def text_encoder(self) -> ExtractorSettings:
        return self


class ImageBindSettings(ImageTextSettings):
    name = "imagebind"
    implementation = "momentgraph.extractors.imagebind:ImageBind"
    roles = ("visual", "audio", "actions", "objects")
    remedy = (
        "Download https://dl.fbaipublicfiles.com/imagebind/imagebind_huge.pth (4.8 GB, non-commercial "
        "licence) to that path, or set `weights` to your copy."
    )

    weights: str = Field(default_factory=lambda: str(cache_folder() / "weights" / "imagebind_huge.pth"))


class XClipSettings(HubSettings, ImageTextSettings):
    name = "xclip"
    implementation = "momentgraph.extractors.xclip:XClip"
    roles = ("visual", "actions", "objects")

    weights: str = "microsoft/xclip-base-patch32"


class DetrSettings(HubSettings):
    name = "detr"
    implementation = "momentgraph.extractors.detr:Detr"
    roles = ("objects",)

    weights: str = "facebook/detr-resnet-50"
    step_seconds: PositiveFloat = 2.0
    short_side: PositiveInt | None = None  # in pixels; by default, the checkpoint's own


class BoundAudioSettings(ExtractorSettings):
    """`weights` is the map that the bind stage fits, into the space of the data set's visual extractor."""

    name = "bound-audio"
    implementation = "momentgraph.extractors.bound_audio:BoundAudio"
    roles = ("audio",)
    remedy = "The pipeline's bind stage makes them, from a `pool` of unlabelled clips."
    caveat = "The audio encoder was fitted on unlabelled clips; the demo's pool holds the unseen classes too."

    weights: str = "map.safetensors"
    precision: Literal["float32"] = "float32"
    partner: ExtractorSettings | None = Field(None, exclude=True)  # filled in from the data set

    @property
    def text_encoder(self) -> ExtractorSettings | None:
        return self.partner.text_encoder if self.partner else None


EXTRACTORS: dict[str, type[ExtractorSettings]] = {
    kind.name: kind for kind in (ImageBindSettings, XClipSettings, DetrSettings, BoundAudioSettings)
}


def extractor_kind(name: str) -> type[ExtractorSettings]:
    if name not in EXTRACTORS:
        raise InputError(f"There is no extractor {name!r}; choose from {', '.join(EXTRACTORS)}")
    return EXTRACTORS[name]
