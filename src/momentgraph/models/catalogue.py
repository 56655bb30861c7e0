"""The built-in models and their variants."""

from typing import Any

from momentgraph.models.common.event_settings import EVENT_MODELS, EVENT_VARIANTS
from momentgraph.models.common.grounding_settings import GROUNDING_MODELS, GROUNDING_VARIANTS
from momentgraph.models.settings import ModelSettings

MODELS: dict[str, type[ModelSettings]] = {kind.name: kind for kind in (*EVENT_MODELS, *GROUNDING_MODELS)}
VARIANTS: dict[str, dict[str, Any] | None] = {**EVENT_VARIANTS, **GROUNDING_VARIANTS}


def model_kind(name: str) -> type[ModelSettings] | None:
    return MODELS.get(name)
