"""Reading the model folders of earlier format versions as the present one. The files stay as they are."""

from typing import TYPE_CHECKING, Any

from momentgraph.extractors.settings import Identity
from momentgraph.training.components import SOUND_MAP

if TYPE_CHECKING:
    from torch import Tensor

# What each model of version 1 did, where a setting has been added since.
FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "hschg": {"text_radius": 0.5, "video_radius": 1.0, "zero_start": False},
    "hschg-plus": {"whitening": 0.0, "recentre": False, "class_change": 0.0},
    "similarity": {"rule": "runs"},
    "visa-plus": {"streams": []},
}


def migrate_card(card: dict[str, Any]) -> dict[str, Any]:
    """Bring the content of a model.json up to date."""
    if card["format_version"] == 1:
        card = card | {"inference": _inference_settings(card["provenance"], card["circumstances"])}
        card["settings"] = card["settings"] | FIRST_SETTINGS.get(card["model"], {})
        if card["model"] == "visa-plus":  # it always had a text side
            card["widths"] = card["widths"] | {"sentence": card["widths"]["visual"]}
    return card


def migrate_weights(weights: dict[str, "Tensor"], version: int, model: str) -> dict[str, "Tensor"]:
    """Give a model's weights their present names, and add those that it did not have."""
    import torch

    if version > 1:
        return weights
    if model in ("visa", "visa-assl", "visa-plus"):  # they pooled a video of any length, as did ASSL's target
        owners = [owner for owner in ("", "target.") if any(key.startswith(owner) for key in weights)]
        weights = weights | {f"{owner}window_seconds": torch.tensor(torch.inf) for owner in owners}
    if model == "hschg-plus":
        weights = _unused_parts(weights) | weights
    return {
        key.replace(".ask.", ".to_query.").replace(".offer.", ".to_key."): own for key, own in weights.items()
    }


def _unused_parts(weights: dict[str, "Tensor"]) -> dict[str, "Tensor"]:
    """What hschg-plus has gained, set so that nothing is whitened and classes exclude each other."""
    import torch

    from momentgraph.models.hschg_plus.chains import ClassChains

    parts = ClassChains().state_dict(prefix="chains.")
    parts |= {
        "threshold": torch.tensor(0.0),
        "peak_share": torch.tensor(0.0),
        "_extra_state": torch.tensor(False),
    }
    for role in ("audio", "visual"):
        width = weights.get(f"{role}.centre", torch.empty(0)).numel()
        shapes = {"axes": [0, width], "shrinkage": [0], "variation": [2]}
        parts |= {f"{role}.{name}": torch.zeros(shape) for name, shape in shapes.items()}
    return parts


def _inference_settings(provenance: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept each component's identity, and apart from it the path of its weights."""

    def extractor(identity: dict[str, Any], role: str) -> dict[str, Any]:
        name, checksum, space = identity["extractor"], identity["weights"], identity["space"]
        settings = identity["settings"] | old["placements"].get(str(Identity(**identity)), {})
        if name == "bound-audio":
            settings["weights"] = SOUND_MAP
        elif "@" in checksum:
            settings["weights"], settings["revision"] = checksum.split("@")
        paired = None if space in (None, checksum) else extractor(old["text_encoders"][space], "text")
        return {
            "name": name,
            "role": role,
            "settings": settings,
            "checksum": checksum,
            "text_encoder": paired,
        }

    def language(part: str, name: str, weights: str | None) -> dict[str, Any]:
        if name == "encoder":
            return extractor(old["text_encoders"][weights], "text")
        return {"name": name, "role": part, "settings": old["placements"].get(part, {}), "checksum": weights}

    return {
        "usual_seconds": old["usual_seconds"],
        "longest_seconds": old["longest_seconds"],
        "extractors": {role: extractor(own, role) for role, own in provenance["features"].items()},
        "language": {part: language(part, **own) for part, own in provenance["language"].items()},
    }
