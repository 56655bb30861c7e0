"""Check the annotations against the videos, and list every problem."""

from dataclasses import replace

from momentgraph.datasets.prepare import fit_dataset, locate_dataset
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.features.importing import with_archive_durations
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.retries import count_reachable, record_attempt, stamped
from momentgraph.utils.errors import bullet_list
from momentgraph.utils.files import write_json, write_text
from momentgraph.utils.progress import console

GENERATED = (
    "Generated data: coloured shapes. These scores show that the pipeline works, not how good a method is."
)


def run(plan: Plan) -> None:
    settings = plan.settings
    located = locate_dataset(plan.annotations(), plan.videos, plan.task, settings.format)
    if not plan.videos and isinstance(features := plan.roles[plan.modalities[0]], ImportedSettings):
        located = with_archive_durations(located, features)
    prepared = fit_dataset(
        located, plan.videos, plan.task, settings.without_sound, plan.modalities, plan.preset.clipping
    )
    if settings.demo:
        prepared = replace(prepared, notes=(*prepared.notes, GENERATED))
    write_json(layout.annotations(plan.name), prepared)
    # Extraction reads only this, so editing a sentence does not touch the features.
    write_json(layout.manifest(plan.name), [video for video in prepared.videos.values() if not video.problem])
    # Likewise, new clips of known classes leave the text vectors alone.
    texts = {label for clip in prepared.clips for label in clip.labels} | {
        q.sentence for q in prepared.queries
    }
    write_json(layout.texts_to_embed(plan.name), sorted(texts))
    write_text(layout.problems(plan.name), "\n".join(prepared.problems or ["No problems."]) + "\n")
    is_complete = count_reachable(prepared) >= (stamped(plan.name, "prepare", "reachable") or 0)
    record_attempt(plan.name, "prepare", is_complete=is_complete)
    if prepared.problems:
        unusable = sum(bool(video.problem) for video in prepared.videos.values())
        heading = f"{unusable} of {len(prepared.videos)} videos unusable. See {layout.problems(plan.name)}"
        console.print(bullet_list(heading, list(prepared.problems), 10))
