"""Fit bound-audio's map on the unlabelled pool. With another audio extractor, this only leaves a note."""

from momentgraph.datasets.records import Video
from momentgraph.datasets.videos import hash_folder
from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.settings import ModelSource
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.retries import record_attempt, stamped
from momentgraph.utils.files import read_json, write_text
from momentgraph.utils.hashing import digest


def run(plan: Plan) -> None:
    audio, visual, path = plan.roles.get("audio"), plan.roles.get("visual"), layout.sound_map(plan.name)
    is_complete = True
    if isinstance(audio, BoundAudioSettings) and isinstance(visual, ModelSource) and plan.pool:
        from momentgraph.features.binding import bind_pool

        before = digest(hash_folder(plan.pool))
        bind_pool(plan.pool, audio, visual, read_json(layout.manifest(plan.name), list[Video]), path)
        is_complete = (
            (stamped(plan.name, "bind", "pool") or before) == before == digest(hash_folder(plan.pool))
        )
    else:
        write_text(path.with_name("about.txt"), "This data set does not use bound-audio.\n")
    record_attempt(plan.name, "bind", is_complete=is_complete)
