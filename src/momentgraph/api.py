"""The Python interface."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.errors import InputError, bullet_list
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings, Role, extractor_kind
from momentgraph.features.store import Features
from momentgraph.media.names import list_media
from momentgraph.metrics.events import score_events
from momentgraph.metrics.grounding import score_grounding

if TYPE_CHECKING:
    from momentgraph.features.extraction import Outcome

__all__ = ["extract", "open_features", "score_events", "score_grounding"]


def open_features(folder: str | Path) -> Features:
    """A mapping from video id to `{"times": (T, 2), "visual": (T, D), "audio": (T, D), ...}`.

    The roles "actions" and "objects" hold (T, k) label names, best first, beside "<role>_scores".
    A role on another grid than "times" brings its own "<role>_times".
    """
    return Features(Path(folder))


def extract(
    sources: Iterable[str | Path], extractor: str, out: str | Path, weights: str | Path | None = None
) -> dict[Role, "Outcome"]:
    """Encode video files and folders into a store at `out`, replacing the roles that it writes."""
    videos = _collect_videos([Path(source) for source in sources])
    settings = extractor_kind(extractor).model_validate({"weights": str(weights)} if weights else {})
    settings.weights_id()  # fails on absent weights before PyTorch is loaded

    from momentgraph.features.extraction import Extraction

    return {role: Extraction(settings, role).write(videos, Path(out) / role) for role in _own_roles(settings)}


def _own_roles(settings: ExtractorSettings) -> list[Role]:
    """Labels by similarity need a label list, so they are left to the pipeline."""
    return [role for role in settings.roles if not (role in LABEL_ROLES and settings.text_encoder)]


def _collect_videos(sources: list[Path]) -> dict[str, Path]:
    found: dict[str, list[Path]] = {}
    for source in sources:
        if source.is_dir():
            listed = {video: [source / file for file in files] for video, files in list_media(source).items()}
        else:
            listed = {source.stem: [source]} if source.is_file() else {}
        if not listed:
            raise InputError(f"{source} {'holds no videos' if source.exists() else 'does not exist'}")
        for video, paths in listed.items():
            found[video] = list(dict.fromkeys(found.get(video, []) + paths))
    if clashes := [" and ".join(map(str, paths)) for paths in found.values() if len(paths) > 1]:
        raise InputError(
            bullet_list("These files would share an id; rename them or give a parent folder:", clashes)
        )
    return {video: paths[0] for video, paths in found.items()}
