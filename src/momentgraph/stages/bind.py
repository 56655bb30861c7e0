"""Fit bound-audio's map on the unlabelled pool. With another audio extractor, this only leaves a note."""

from momentgraph import layout
from momentgraph.datasets.records import Video
from momentgraph.extractors.settings import BoundAudioSettings
from momentgraph.files import read_json, write_text
from momentgraph.params import Params


def run(params: Params, dataset: str) -> None:
    audio, path = params.roles(dataset)["audio"], layout.sound_map(dataset)
    if isinstance(audio, BoundAudioSettings):
        from momentgraph.features.binding import bind_pool

        bind_pool(params.pool(dataset), audio, read_json(layout.manifest(dataset), list[Video]), path)
    else:
        write_text(path.with_name("about.txt"), "This data set does not use bound-audio.\n")
