"""Checking weights and their configuration before a library reads them. Nothing here loads PyTorch."""

import json
from pathlib import Path
from typing import Any

from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.common.weights import WEIGHT_FORMATS
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings, ModelSource
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

CONFIGS = (
    "config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
)
# With any of these, transformers imports, downloads or opens what the file names.
FOREIGN_KEYS = {"auto_map", "quantization_config", "fusion_config", "model_args", "adapter_config"}
FOREIGN_KEYS |= {"configuration_files", "transformers_weights"}
OWN_IMPLEMENTATIONS = (None, "eager", "sdpa")  # any other is a kernel from the hub
SIDES = ("size", "crop_size", "pad_size", "height", "width", "shortest_edge", "longest_edge")


def check_extractor_limits(settings: ExtractorSettings, subject: object) -> None:
    """Check an extractor's settings, and its local weights. A hub's are screened once downloaded."""
    if not isinstance(settings, ModelSource):
        return
    limits.check_settings(dict(settings), subject)
    for role in LABEL_ROLES:
        limits.LABELS.check(len(getattr(settings, role, None) or ()), f"{subject}: `{role}`")
    # A plug-in is the user's own code, and reads its weights as it likes.
    if settings.name in EXTRACTORS:
        screen_weights(Path(settings.weights).expanduser())


def screen_weights(path: Path) -> None:
    """Check a checkpoint, or a folder in transformers' layout. What is absent is left to its reader."""
    if path.is_dir():
        _screen_folder(path)
    elif path.exists():
        limits.check_archive(path, limits.WEIGHTS)


def _screen_folder(folder: Path) -> None:
    weights = [file for pattern in ("*.safetensors", WEIGHT_FORMATS[1]) for file in folder.glob(pattern)]
    for file in weights:
        limits.check_archive(file, limits.WEIGHTS)
    for file in (*folder.glob("*.json"), *folder.glob("*.txt")):
        limits.check_file(file, limits.TEXT_FILE)
    if (adapter := folder / "adapter_config.json").exists():
        raise InputError(f"{adapter} names another model; merge the adapter into it, and give the result")
    for file in filter(Path.exists, (folder / name for name in CONFIGS)):
        _screen_config(file, _read(folder / CONFIGS[0]) if (folder / CONFIGS[0]).exists() else {})
    for file in folder.glob("*.index.json"):
        shards, own = _read(file).get("weight_map"), [path.name for path in weights]
        if not isinstance(shards, dict) or any(shard not in own for shard in shards.values()):
            raise InputError(f"{file} names weights that are not in its folder")


def _read(file: Path) -> dict[str, Any]:
    limits.check_file(file, limits.DESCRIPTION)
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        raise InputError(f"{file} is damaged") from None


def _screen_config(file: Path, model: dict[str, Any]) -> None:
    pending: list[tuple[str, object]] = [("", _read(file))]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict) and key not in ("id2label", "label2id"):
            if foreign := [name for name, item in value.items() if _is_foreign(name, item, value)]:
                raise InputError(f"{file}: `{foreign[0]}` would have other code or files loaded; remove it")
            pending += [item for item in value.items() if not _is_area(item[0], value, model)]
        elif isinstance(value, list):
            pending += [(key, item) for item in value]
        elif isinstance(value, int) and (limit := _limit_of(key, file)):
            limit.check(value, f"{file}: `{key}`")


def _is_foreign(key: str, value: object, section: dict[str, Any]) -> bool:
    if key in ("backbone", "architecture") and isinstance(value, str):
        # timm reads `hf-hub:name` and `local-dir:path`. `owner/name` is fetched unless it is described here.
        return ":" in value or ("/" in value and not section.get("backbone_config"))
    if "attn_implementation" in key or "experts_implementation" in key:
        return value not in OWN_IMPLEMENTATIONS
    return key in FOREIGN_KEYS and bool(value)


def _is_area(key: str, section: dict[str, Any], model: dict[str, Any]) -> bool:
    """Whether it is the `size` of a Qwen processor, whose edges count all pixels. We pass our own."""
    kind = section.get("image_processor_type") or section.get("video_processor_type")
    return key == "size" and str(kind).startswith("Qwen") and model.get("model_type") == "qwen3_vl"


def _limit_of(key: str, file: Path) -> limits.Limit | None:
    if key.endswith(("layers", "depths")):
        return limits.LAYERS
    if key in SIDES and file.name != "config.json":
        return limits.SIDE
    return limits.WIDTH if key.endswith(("size", "sizes", "_dim", "num_labels")) else None
