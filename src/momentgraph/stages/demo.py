"""Generate a data set's videos and CSV. For a data set that brings its own, this only leaves a note."""

from momentgraph import layout
from momentgraph.files import write_text
from momentgraph.params import Params


def run(params: Params, dataset: str) -> None:
    folder, settings = layout.demo(dataset), params.datasets[dataset].demo
    write_text(
        folder / "about.txt", "Generated data.\n" if settings else "Nothing is generated for this data set.\n"
    )
    if settings:
        from momentgraph.datasets.demo.generate import generate_events, generate_grounding

        (generate_events if params.task(dataset) == "events" else generate_grounding)(folder, settings)
