"""Telling from a config.json whether a model is a dual encoder, and what it reads besides text."""

from importlib.metadata import version
from typing import Any

from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder, cached_json
from momentgraph.utils.hashing import digest

MODALITIES = ("video", "image", "audio")  # as transformers names them
# Dual encoders that lack transformers' `get_text_features`, and models that have it but share no space.
EXCEPTIONS = {
    "PeAudioVideoModel": ["video", "audio"],
    "PeVideoModel": ["video"],
    "PeAudioModel": ["audio"],
    "Blip2Model": [],
}


def modalities(weights: str, config: dict[str, Any]) -> list[str]:
    """List what a dual encoder reads besides text. Any other model is refused."""
    model_type = str(config.get("model_type"))
    if model_type == "qwen3_vl":
        # The chat models have the same configuration.
        if "embedding" not in weights.lower():
            raise InputError(f"{weights} is no dual encoder: of Qwen3-VL, only those named Embedding are")
        return ["video"]
    question = [model_type, config.get("architectures")]
    answer = cache_folder() / "modalities" / digest([question, EXCEPTIONS, version("transformers")])
    if found := cached_json(answer, lambda: _ask_transformers(*question)):
        return list(found)
    raise InputError(
        f"{weights} is no dual encoder: transformers {version('transformers')} gives its "
        f"{config.get('architectures') or model_type} no features of text and of a picture, clip or sound"
    )


def _ask_transformers(model_type: Any, architectures: Any) -> list[str]:
    import transformers  # takes seconds, so the answer is cached
    from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

    name = MODEL_MAPPING_NAMES.get(model_type)
    # A model with a task's head has other weights. Some configurations spell their class in another case.
    if not isinstance(name, str) or str(architectures or [name]).lower() != str([name]).lower():
        return []
    if name in EXCEPTIONS:
        return EXCEPTIONS[name]
    model = getattr(transformers, name)
    offered = [own for own in MODALITIES if hasattr(model, f"get_{own}_features")]
    return offered if hasattr(model, "get_text_features") else []
