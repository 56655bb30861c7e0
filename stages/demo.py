"""Generate a data set's videos and CSV. For a data set that brings its own, this only leaves a note."""

from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.files import write_text


def run(plan: Plan) -> None:
    folder, settings = layout.demo(plan.name), plan.settings.demo
    write_text(
        folder / "about.txt", "Generated data.\n" if settings else "Nothing is generated for this data set.\n"
    )
    if settings:
        from momentgraph.datasets.demo.generate import generate_events, generate_grounding

        (generate_events if plan.task == "events" else generate_grounding)(folder, settings)
