"""Fit bound-audio's map on the unlabelled pool. With another audio extractor, this only leaves a note."""

from momentgraph.datasets.records import Video
from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.settings import ModelSource
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.files import read_json, write_text


def run(plan: Plan) -> None:
    audio, visual, path = plan.roles["audio"], plan.roles["visual"], layout.sound_map(plan.name)
    if isinstance(audio, BoundAudioSettings) and isinstance(visual, ModelSource) and plan.pool:
        from momentgraph.features.binding import bind_pool

        bind_pool(plan.pool, audio, visual, read_json(layout.manifest(plan.name), list[Video]), path)
    else:
        write_text(path.with_name("about.txt"), "This data set does not use bound-audio.\n")
