"""Fitting bound-audio's map to a pool of unlabelled clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import save

from momentgraph.datasets.records import Video
from momentgraph.datasets.videos import hash_folder
from momentgraph.extractors.bound_audio import BoundAudio, fit_map
from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.settings import ModelSource
from momentgraph.features.extraction import Extraction, ExtractionReport
from momentgraph.features.runner import prepared_rows
from momentgraph.media.source import Source
from momentgraph.utils.distributed import open_pool
from momentgraph.utils.errors import InputError, MediaError, bullet_list
from momentgraph.utils.files import atomic
from momentgraph.utils.progress import console


def bind_pool(
    pool: Path, settings: BoundAudioSettings, partner: ModelSource, annotated: Sequence[Video], out: Path
) -> None:
    """Pair each second of the pool's sound with its picture's vector, and save the map between them."""
    contents = hash_folder(pool)
    taken = {video.sha256: video.id for video in annotated}
    if shared := [f"{file} is {taken[content]}" for file, content in contents.items() if content in taken]:
        raise InputError(bullet_list(f"The pool {pool} must share no clip with the data set, but:", shared))
    clips = {file: Source(pool / file) for file in contents}
    tower, sounds, targets, report = BoundAudio(settings).tower("audio"), [], [], ExtractionReport()
    failed = report.failed
    with open_pool() as workers:
        for file, stream in Extraction(partner, "visual", workers).streams(clips, report):
            try:
                sounds += [row for _, row in prepared_rows(clips[file], tower, settings.step_seconds)]
                targets.append(stream.values)
            except MediaError as error:
                failed[file] = str(error)
    if failed:
        console.print(bullet_list("Left out of the pool:", [f"{file} {why}" for file, why in failed.items()]))
    if not targets:
        raise InputError(f"The pool {pool} holds no clip with both picture and sound")
    with atomic(out) as scratch:
        scratch.write_bytes(save(fit_map(np.stack(sounds), np.concatenate(targets)).state_dict()))
