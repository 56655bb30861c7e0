"""Encode or import a data set's videos for one role, or for its further streams."""

from pathlib import Path

from momentgraph.datasets.records import Video
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.settings import ModelSource, Role
from momentgraph.media.source import Source
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.retries import read_stamp, record_attempt
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json, write_text


def run(plan: Plan, group: str) -> None:
    stage, manifest = f"extract-{group}", read_json(layout.manifest(plan.name), list[Video])
    stamps = read_stamp(plan.name, stage)["streams"]
    complete = [_extract(plan, name, manifest, stamps[name]["identity"]) for name in stamps]
    if not complete:
        write_text(layout.FEATURES / plan.name / group / "about.txt", "No selected model reads this.\n")
    record_attempt(plan.name, stage, is_complete=all(complete))


def _extract(plan: Plan, name: str, manifest: list[Video], stamped_identity: dict[str, object]) -> bool:
    """Write one stream's store, and return whether all its files were within reach."""
    folder, settings, role = layout.features(plan.name, name), plan.roles[name], plan.role_of(name)
    if isinstance(settings, ImportedSettings):
        from momentgraph.features.importing import import_features

        is_whole = settings.weights_id() == stamped_identity["weights"]
        import_features(settings, role, {video.id: video.duration_seconds for video in manifest}, folder)
        return is_whole and settings.weights_id() == stamped_identity["weights"]

    from momentgraph.features.extraction import Extraction
    from momentgraph.utils.distributed import open_pool

    assert isinstance(settings, ModelSource) and plan.videos
    sources = {video.id: _source(plan.videos, video, role) for video in manifest}
    with open_pool() as pool:
        outcome = Extraction(settings, role, pool).write(sources, folder)
    if not outcome.encoded + outcome.reused:
        raise InputError(
            f"no video of {plan.name} could be encoded; see above and {layout.problems(plan.name)}"
        )
    return not outcome.unreachable


def _source(folder: Path, video: Video, role: Role) -> Source:
    file = video.sound_file if role == "audio" and video.sound_file else video.file
    fixed_seconds = video.duration_seconds if video.is_fixed_length else None
    return Source(folder / str(file), fixed_seconds, is_mute=role == "audio" and video.is_mute)
