"""Find moments in video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from momentgraph.utils.threads import share_the_cpu

if TYPE_CHECKING:
    from momentgraph.api import extract, load, open_features, score_events, score_grounding

__all__ = ["extract", "load", "open_features", "score_events", "score_grounding"]

share_the_cpu()


def __getattr__(name: str) -> Any:
    """Load the interface on first use, so that the command line starts without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("momentgraph.api"), name)
