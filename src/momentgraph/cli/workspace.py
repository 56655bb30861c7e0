"""`momentgraph init` and `momentgraph check`."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from momentgraph.cli.options import AsJson
from momentgraph.utils.errors import InputError, bullet_list

if TYPE_CHECKING:
    from momentgraph.pipeline.checking import Findings
    from momentgraph.pipeline.starter import Sources

ANNOTATIONS = typer.Option(
    metavar="FILE_OR_FOLDER",
    help="A benchmark's files, or a table of video, start, end, and sentence or label.",
)
VideosOption = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Holds the videos, at any depth. They are read in place."),
]
FeaturesOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="An HDF5 file, or a folder of .npy or .npz files. Several are joined."),
]
StepOption = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Between two rows of features. Needed where no duration is known."),
]
TextOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The features' text encoder: an extractor, or a sentence-transformer."),
]
TaskOption = Annotated[
    Literal["events", "grounding"] | None, typer.Option(help="Needed only where the columns leave it open.")
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        metavar="READER", help="A built-in reader or module:Class, where the content does not tell."
    ),
]


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    videos: VideosOption = None,
    features: FeaturesOption = None,
    annotations: Annotated[Path | None, ANNOTATIONS] = None,
    step: StepOption = None,
    text: TextOption = None,
    task: TaskOption = None,
    format: FormatOption = None,
) -> None:
    """Make a workspace where `dvc repro` runs: on your footage or features, or else on a generated demo."""
    from momentgraph.pipeline.workspace import create_workspace

    params = None
    if annotations and (videos or features):
        params = _params_for(folder, task, _sources(annotations, videos, format, features, step, text))
    elif any((annotations, videos, features, step, text, task, format)):
        raise InputError("give --annotations with --videos or --features, or no option at all for the demo")
    written = create_workspace(folder, params, videos, features or ())
    typer.echo(f"Wrote {', '.join(written) or 'nothing new'} in {folder}. Next:\n")
    typer.echo(f"    cd {shlex.quote(str(folder))}\n    dvc repro    # ends in data/report/index.html")


def _sources(
    annotations: Path,
    videos: Path | None,
    format: str | None,
    features: list[Path] | None,
    step: float | None,
    text: str | None = None,
) -> "Sources":
    from momentgraph.pipeline.starter import Sources

    if not features and (text or step is not None):
        raise InputError("--step and --text describe features; give those with --features")
    return Sources(annotations, videos, format, tuple(features or ()), step, text)


def _check(sources: "Sources", task: str | None) -> "Findings":
    from momentgraph.pipeline.checking import check_footage

    return check_footage(sources.videos, sources.annotations, task, sources.format, sources.imported())


def _params_for(folder: Path, task: str | None, sources: "Sources") -> str:
    from momentgraph.datasets.annotations import find_task
    from momentgraph.pipeline.loading import SOUND_ENCODERS
    from momentgraph.pipeline.starter import starter_params
    from momentgraph.pipeline.workspace import require_room

    task = task or find_task([sources.annotations], sources.format)
    params = starter_params(folder, task, sources)
    require_room(folder, params)  # before the videos are read, which can take minutes
    findings = _check(sources, task)
    if findings.errors:
        raise InputError(bullet_list("Nothing was written. Mend these first:", findings.errors))
    if findings.problems:
        typer.echo(bullet_list("The pipeline goes on in spite of these:", findings.problems, 10))
    typer.echo(_summary(findings))
    if task == "events" and sources.videos:
        typer.echo(SOUND_ENCODERS)
    return params


def check(
    annotations: Annotated[Path, ANNOTATIONS],
    videos: VideosOption = None,
    features: FeaturesOption = None,
    step: StepOption = None,
    task: TaskOption = None,
    format: FormatOption = None,
    as_json: AsJson = False,
) -> None:
    """List every problem of annotations, videos and features, by file and row. Exits with 1 for any."""
    findings = _check(_sources(annotations, videos, format, features, step), task)
    if as_json:
        typer.echo(json.dumps(asdict(findings), indent=1))
        for line in (*findings.errors, *findings.problems)[:1]:
            typer.echo(line, err=True)  # so that a script's log shows why it stopped
    else:
        lists = {
            "Errors, which stop the pipeline:": findings.errors,
            "Problems. The pipeline goes on; an unusable test video counts as a miss:": findings.problems,
        }
        for heading, lines in lists.items():
            if lines:
                typer.echo(bullet_list(heading, lines, len(lines)))
        if findings.videos:
            typer.echo(_summary(findings) + " No problems." * (not any(lists.values())))
    raise typer.Exit(bool(findings.errors or findings.problems))


def _summary(findings: "Findings") -> str:
    items = "clips" if findings.task == "events" else "queries"
    splits = ", ".join(f"{count:,} {split}" for split, count in findings.splits.items())
    unused = f" Files that no row names: {len(findings.unannotated):,}." if findings.unannotated else ""
    return "".join(f"{note}.\n" for note in findings.notes) + (
        f"Task: {findings.task}. Usable videos: {findings.videos:,} ({findings.seconds / 60:.1f} min). "
        f"{items.capitalize()}: {splits}.{unused}"
    )
