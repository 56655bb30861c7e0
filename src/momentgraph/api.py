"""The Python interface."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.extractors.settings import LABEL_ROLES, ModelSource, Role
from momentgraph.features.store import Features
from momentgraph.media.names import list_media, video_id
from momentgraph.media.source import Source
from momentgraph.metrics.events import score_events
from momentgraph.metrics.grounding import score_grounding
from momentgraph.pipeline.loading import named_extractor
from momentgraph.utils.distributed import open_pool
from momentgraph.utils.errors import InputError, bullet_list

if TYPE_CHECKING:
    from momentgraph.features.extraction import ExtractionReport
    from momentgraph.inference.finder import Finder

__all__ = ["extract", "load", "open_features", "score_events", "score_grounding"]


def load(
    model: str | Path | None = None,
    *,
    extractor: str | None = None,
    weights: str | Path | Iterable[str | Path] = (),
    trust: str | Iterable[str] = (),
    window_seconds: float | None = None,
) -> "Finder":
    """A model folder, ready for `.locate(video, sentences)` or `.events(video, classes)`.

    Without a folder, both use the training-free method, with `extractor` and its `weights` if given.
    With one, `weights` are copies of files that have moved since training, and are told apart by checksum.
    A plug-in that the folder names is imported only if `trust` names it too.
    """
    from momentgraph.inference.finder import Finder

    folder = None if model is None else Path(model).expanduser()
    return Finder(folder, extractor, _strings(weights), _strings(trust), window_seconds)


def open_features(folder: str | Path) -> Features:
    """A mapping from video id to `{"times": (T, 2), "visual": (T, D), "audio": (T, D), ...}`.

    Each store goes by its folder's name. "actions" and "objects" hold (T, k) label names, best first, beside
    "<name>_scores". A store on another grid than "times" brings its own "<name>_times".
    """
    return Features(Path(folder))


def extract(
    sources: Iterable[str | Path],
    extractor: str,
    out: str | Path,
    weights: str | Path | None = None,
    *,
    trust: str | Iterable[str] = (),
) -> dict[Role, "ExtractionReport"]:
    """Encode video files and folders, and add them to the feature stores in `out`.

    A plug-in that params.yaml names is imported only if `trust` names it too.
    """
    videos = _collect_videos([Path(source) for source in _strings(sources)])
    settings = named_extractor(extractor, weights, _strings(trust))
    if not isinstance(settings, ModelSource):
        raise InputError(
            f"{extractor} features need each video's duration, so only the pipeline imports them"
        )
    if not settings.roles:
        raise InputError(f"{extractor} encodes only text; name it as the `text` of imported features")
    settings.weights_id()  # fails on absent weights before PyTorch is loaded

    from momentgraph.features.appending import add_videos
    from momentgraph.features.extraction import Extraction

    # Labels by similarity are written where a list of labels is set.
    unlisted = [role for role in LABEL_ROLES if settings.has_text_tower and not getattr(settings, role, None)]
    with open_pool() as pool:
        extractions = [Extraction(settings, role, pool) for role in settings.roles if role not in unlisted]
        return add_videos(extractions, videos, Path(out))


def _strings(values: str | Path | Iterable[str | Path]) -> list[str]:
    return [str(values)] if isinstance(values, str | Path) else list(map(str, values))


def _collect_videos(sources: list[Path]) -> dict[str, Source]:
    found: dict[str, list[Path]] = {}
    for source in sources:
        if source.is_dir():
            listed = {video: [source / file for file in files] for video, files in list_media(source).items()}
        else:
            listed = {video_id(source.name): [source]} if source.is_file() else {}
        if not listed:
            raise InputError(f"{source} {'holds no videos' if source.exists() else 'does not exist'}")
        for video, paths in listed.items():
            found[video] = list(dict.fromkeys(found.get(video, []) + paths))
    if clashes := [" and ".join(map(str, paths)) for paths in found.values() if len(paths) > 1]:
        raise InputError(
            bullet_list("These files would share an id; rename them or give a parent folder:", clashes)
        )
    return {video: Source(paths[0]) for video, paths in found.items()}
