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

VIDEOS = typer.Option(metavar="FOLDER", help="Holds the videos, at any depth. They are read in place.")
ANNOTATIONS = typer.Option(metavar="FILE", help="CSV, TSV or xlsx: video, start, end, and sentence or label.")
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
    videos: Annotated[Path | None, VIDEOS] = None,
    annotations: Annotated[Path | None, ANNOTATIONS] = None,
    task: TaskOption = None,
    format: FormatOption = None,
) -> None:
    """Make a workspace where `dvc repro` runs: on your footage, or else on a generated demo."""
    from momentgraph.pipeline.workspace import create_workspace

    if bool(videos) != bool(annotations) or ((task or format) and not videos):
        raise InputError("give both --videos and --annotations, or no option at all for the demo")
    params = _params_for(folder, videos, annotations, task, format) if videos and annotations else None
    written = create_workspace(folder, params, videos)
    typer.echo(f"Wrote {', '.join(written) or 'nothing new'} in {folder}. Next:\n")
    typer.echo(f"    cd {shlex.quote(str(folder))}\n    dvc repro    # ends in data/report/index.html")


def _params_for(folder: Path, videos: Path, annotations: Path, task: str | None, format: str | None) -> str:
    from momentgraph.datasets.annotations import find_task
    from momentgraph.pipeline.checking import check_footage
    from momentgraph.pipeline.loading import SOUND_ENCODERS
    from momentgraph.pipeline.workspace import require_room, starter_params

    task = task or find_task([annotations], format)
    params = starter_params(folder, task, videos, annotations)
    if format:
        params = params.replace(
            "\n    annotations: ", f"\n    format: {json.dumps(format)}\n    annotations: ", 1
        )
    require_room(folder, params)  # before the videos are read, which can take minutes
    findings = check_footage(videos, annotations, task, format)
    if findings.errors:
        raise InputError(bullet_list("Nothing was written. Mend these first:", findings.errors))
    if findings.problems:
        typer.echo(bullet_list("The pipeline goes on in spite of these:", findings.problems, 10))
    typer.echo(_summary(findings))
    if task == "events":
        typer.echo(SOUND_ENCODERS)
    return params


def check(
    videos: Annotated[Path, VIDEOS],
    annotations: Annotated[Path, ANNOTATIONS],
    task: TaskOption = None,
    format: FormatOption = None,
    as_json: AsJson = False,
) -> None:
    """List every problem of the annotations and videos, by file and row. Exits with 1 if there is any."""
    from momentgraph.pipeline.checking import check_footage

    findings = check_footage(videos, annotations, task, format)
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
    return (
        f"Task: {findings.task}. Usable videos: {findings.videos:,} ({findings.seconds / 60:.1f} min). "
        f"{items.capitalize()}: {splits}.{unused}"
    )
