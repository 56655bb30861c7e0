"""Write each later stage's stamp: its settings, and hashes of its code, weights and inputs."""

from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.stamps import all_stamps
from momentgraph.pipeline.workspace import remove_leftovers, require_current_pipeline
from momentgraph.utils.files import atomic_folder, write_json


def run(plans: list[Plan]) -> None:
    require_current_pipeline()
    remove_leftovers()
    stamps = all_stamps(plans)
    with atomic_folder(layout.STAMPS) as folder:
        for name, stamp in stamps.items():
            write_json(folder / f"{name}.json", stamp)
    for folder in (layout.SCORES, layout.CURVES, layout.PREPARED, layout.SPLITS):
        folder.mkdir(exist_ok=True)  # the report depends on them, even when no model is selected
