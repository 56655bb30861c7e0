"""Encode or import a data set's videos for one role. A role that is not in use only leaves a note."""

from pathlib import Path

from momentgraph.datasets.records import Video
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.settings import ModelSource, Role
from momentgraph.media.source import Source
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.distributed import open_pool
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json, write_text


def run(plan: Plan, role: Role) -> None:
    folder, settings = layout.features(plan.name, role), plan.roles.get(role)
    manifest = read_json(layout.manifest(plan.name), list[Video])
    if isinstance(settings, ImportedSettings):
        from momentgraph.features.importing import import_features

        import_features(settings, role, {video.id: video.duration_seconds for video in manifest}, folder)
    elif isinstance(settings, ModelSource) and plan.videos:
        from momentgraph.features.extraction import Extraction

        sources = {video.id: _source(plan.videos, video, role) for video in manifest}
        with open_pool() as pool:
            outcome = Extraction(settings, role, pool).write(sources, folder)
        if not outcome.encoded + outcome.reused:
            raise InputError(
                f"no video of {plan.name} could be encoded; see above and {layout.problems(plan.name)}"
            )
    else:
        write_text(folder / "about.txt", f"The {role} role is not in use.\n")


def _source(folder: Path, video: Video, role: Role) -> Source:
    file = video.sound_file if role == "audio" and video.sound_file else video.file
    fixed_seconds = video.duration_seconds if video.is_fixed_length else None
    return Source(folder / str(file), fixed_seconds, is_mute=role == "audio" and video.is_mute)
