"""Encode or import a data set's videos for one role, or for its further streams."""

from pathlib import Path

from momentgraph.datasets.records import Video
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.settings import ModelSource, Role
from momentgraph.media.source import Source
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.retries import record_attempt, stamped
from momentgraph.utils.distributed import open_pool
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json, write_text


def run(plan: Plan, group: str) -> None:
    stage, manifest = f"extract-{group}", read_json(layout.manifest(plan.name), list[Video])
    complete = []  # for each stream, whether all its files were within reach
    for name in plan.streams_in(group):
        folder, settings, role = layout.features(plan.name, name), plan.roles[name], plan.role_of(name)
        if isinstance(settings, ImportedSettings):
            content = stamped(plan.name, stage, "streams", name, "identity", "weights")
            complete.append(_import(settings, role, manifest, folder, content))
        elif isinstance(settings, ModelSource) and plan.videos:
            complete.append(_encode(plan.name, settings, role, plan.videos, manifest, folder))
    if not complete:
        write_text(layout.FEATURES / plan.name / group / "about.txt", "No selected model reads this.\n")
    record_attempt(plan.name, stage, is_complete=all(complete))


def _import(
    settings: ImportedSettings, role: Role, videos: list[Video], out: Path, content: str | None
) -> bool:
    from momentgraph.features.importing import import_features

    was_whole = content is None or content == settings.weights_id()
    import_features(settings, role, {video.id: video.duration_seconds for video in videos}, out)
    return was_whole and content in (None, settings.weights_id())


def _encode(
    dataset: str, settings: ModelSource, role: Role, folder: Path, videos: list[Video], out: Path
) -> bool:
    from momentgraph.extractors.base import load_extractor
    from momentgraph.features.extraction import Extraction

    if text := settings.text_encoder:  # a later stage needs it, so an absent tokenizer shows before the work
        load_extractor(text).tower("text")
    sources = {video.id: _source(folder, video, role) for video in videos}
    with open_pool() as pool:
        outcome = Extraction(settings, role, pool).write(sources, out)
    if not outcome.encoded + outcome.reused:
        raise InputError(f"no video of {dataset} could be encoded; see above and {layout.problems(dataset)}")
    # A placeholder or a half-made copy differs from what `prepare` saw.
    prepared = {v.id: sources[v.id].content_for(str(v.sha256)) for v in videos if not v.sound_file}
    return not outcome.unreachable and prepared.items() <= outcome.contents.items()


def _source(folder: Path, video: Video, role: Role) -> Source:
    file = video.sound_file if role == "audio" and video.sound_file else video.file
    fixed_seconds = video.duration_seconds if video.is_fixed_length else None
    return Source(folder / str(file), fixed_seconds, is_mute=role == "audio" and video.is_mute)
