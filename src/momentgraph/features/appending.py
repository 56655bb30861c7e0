"""Adding videos to a folder of feature stores, without losing or mixing what it holds."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from momentgraph.extractors.settings import Role
from momentgraph.features.extraction import Extraction, ExtractionReport
from momentgraph.features.store import StreamStore, has_shards, stores_below
from momentgraph.media.source import Source
from momentgraph.utils.errors import InputError, MediaError, bullet_list

LOCK = ".momentgraph.lock"  # makes runs that add to one folder take turns
FINDER_FILE = ".DS_Store"  # macOS leaves it in a folder that was looked at
ROUNDING = 0.05  # the relative distance between two precisions' features, at cosine 0.999


def add_videos(
    extractions: Sequence[Extraction], videos: Mapping[str, Source], out: Path
) -> dict[Role, ExtractionReport]:
    """Add the videos to each role's store below `out`. Every refusal comes before the first write."""
    if not (lock := out / LOCK).exists():
        _check_addition(extractions, videos, out)  # so that a refusal leaves no lock file in a user's folder
    with FileLock(lock):
        stores = _check_addition(extractions, videos, out)
        return {e.role: e.write(videos, out / e.role, stores.get(e.role)) for e in extractions}


def _check_addition(
    extractions: Sequence[Extraction], videos: Mapping[str, Source], out: Path
) -> dict[str, StreamStore]:
    """Return the stores below `out`, unless adding the videos would lose or mix anything."""
    if out.is_file() or has_shards(out):
        raise InputError(f"{out} is a file or one role's store; give the folder that holds the stores")
    writers = {str(extraction.role): extraction for extraction in extractions}
    for name, extraction in writers.items():
        _check_extendable(out / name, extraction)
    for name, store in (stores := stores_below(out)).items():
        shared = (video for video in sorted(videos) if video in store)
        if clashes := [v for v in shared if not _is_from(videos[v], v, store, writers.get(name))]:
            heading = (
                f"{store.folder} has these ids already, from files that are not known to be the same. Rename "
                "the files, choose another folder, or delete the stores to start again:"
            )
            raise InputError(bullet_list(heading, [f"{video}: {videos[video].path}" for video in clashes]))
    return stores


def _check_extendable(folder: Path, extraction: Extraction) -> None:
    """Refuse a folder that holds anything but this extractor's store."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    store = StreamStore(folder) if has_shards(folder) else None
    if store is None or set(folder.iterdir()) - store.files() - {folder / FINDER_FILE}:
        raise InputError(f"{folder} holds something other than a feature store; choose another folder")
    stored, identity = store.index, extraction.settings.identity(extraction.role)
    if stored.identity != identity or stored.origin.plugin_code not in ({}, extraction.plugin_code):
        other = f"{stored.identity}, not {identity}" if stored.identity != identity else "other plug-in code"
        raise InputError(f"{folder} holds features of {other}; choose another folder, or delete that one")


def _is_from(source: Source, video: str, store: StreamStore, extraction: Extraction | None) -> bool:
    """Whether a stored video was made from this file. Without a checksum, its features have to tell."""
    if not os.access(source.path, os.R_OK):
        return True  # it will change nothing
    if content := store.index.origin.contents.get(video):
        return content == source.content()
    if extraction:
        with suppress(MediaError):
            old, new = store[video], extraction.stream(source)
            if np.array_equal(old.times, new.times) and old.values.shape == new.values.shape:
                return bool(np.linalg.norm(old.values - new.values) <= ROUNDING * np.linalg.norm(old.values))
    return False
