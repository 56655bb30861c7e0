"""Encode a data set's videos for one role. A role that no selected model reads only leaves a note."""

from momentgraph import layout
from momentgraph.datasets.records import Video
from momentgraph.errors import InputError
from momentgraph.extractors.settings import Role
from momentgraph.files import read_json, write_text
from momentgraph.params import Params


def run(params: Params, dataset: str, role: Role) -> None:
    folder, settings = layout.features(dataset, role), params.roles(dataset).get(role)
    if settings is None:
        write_text(folder / "about.txt", f"No selected model reads {role}.\n")
        return
    from momentgraph.features.extraction import Extraction

    manifest = read_json(layout.manifest(dataset), list[Video])
    outcome = Extraction(settings, role).write(
        {v.id: params.videos(dataset) / str(v.file) for v in manifest}, folder
    )
    if not outcome.encoded + outcome.reused:
        raise InputError(f"no video of {dataset} could be encoded; see above and {layout.problems(dataset)}")
