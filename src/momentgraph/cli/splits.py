"""`momentgraph splits`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from momentgraph.cli.options import AsJson
from momentgraph.utils.errors import InputError

if TYPE_CHECKING:
    from momentgraph.datasets.records import Dataset
    from momentgraph.language.records import Parse
    from momentgraph.splits.settings import SplitSettings

app = typer.Typer(help="Make and audit compositional splits, from annotations alone.", no_args_is_help=True)

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@app.command()
def make(
    annotations: Annotated[
        list[Path],
        typer.Argument(
            metavar="ANNOTATIONS...",
            help="Charades-STA, ActivityNet Captions, CG, QVHighlights or plain CSV files. All are pooled.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the splits and their audit go.")],
    seed: Annotated[int, typer.Option(metavar="N", min=0)] = 0,
    shares: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,C,D",
            help="Relative sizes of train (with val), test_trivial, novel_composition and novel_word.",
            show_default="Charades-CG's 8281,3096,3442,695",
        ),
    ] = None,
    durations: Annotated[
        list[Path] | None, typer.Option(metavar="CSV", help="A Charades CSV file; repeat for each.")
    ] = None,
    max_item_share: Annotated[
        float, typer.Option(metavar="SHARE", help="The most of a novel split that one pair or word may fill.")
    ] = 0.05,
) -> None:
    """Write train, val, test_trivial, novel_composition and novel_word in the published layout."""
    from momentgraph.splits.folder import read_corpus, require_room, write_folder

    settings = _settings(seed, shares, max_item_share)
    require_room(out, annotations)
    dataset = read_corpus(annotations, durations or [])
    _describe(dataset)

    # Only now, so that bad annotations are refused at once.
    from momentgraph.report.audit import audit_markdown, audit_with_baselines, plot_audit
    from momentgraph.splits.generate import generate
    from momentgraph.utils.files import write_json, write_text

    parses = _parse(dataset)
    splits = generate(dataset, settings, parses)
    findings = audit_with_baselines(dataset, splits, parses)
    try:
        write_folder(out, dataset, splits, settings, annotations)
        write_json(out / "report/audit.json", findings)
        write_text(out / "report/audit.md", audit_markdown(findings))
        plot_audit(findings, out / "report/audit.png")
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    typer.echo(audit_markdown(findings), nl=False)


@app.command()
def audit(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds train.json and the test splits.")],
    as_json: AsJson = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a PNG, SVG or PDF.")] = None,
) -> None:
    """Measure the overlap, novelty and blind baselines of any splits, the published ones too."""
    from momentgraph.splits.folder import read_folder

    if plot and plot.suffix not in PLOT_SUFFIXES:
        raise InputError(f"cannot draw {plot}; end its name in one of {', '.join(PLOT_SUFFIXES)}")
    dataset, splits = read_folder(folder)
    for problem in dataset.problems:
        typer.echo(problem, err=True)

    from momentgraph.report.audit import audit_markdown, audit_with_baselines, plot_audit

    findings = audit_with_baselines(dataset, splits, _parse(dataset))
    typer.echo(json.dumps(asdict(findings), indent=1) if as_json else audit_markdown(findings).rstrip())
    if plot:
        plot_audit(findings, plot)


def _settings(seed: int, shares: str | None, max_item_share: float) -> "SplitSettings":
    from momentgraph.splits.settings import Shares, SplitSettings

    if not 0 < max_item_share <= 1:
        raise InputError(f"--max-item-share must be above 0 and at most 1, not {max_item_share}")
    try:
        given = dict(zip(Shares.model_fields, shares.split(","), strict=True)) if shares is not None else {}
        sizes = Shares.model_validate(given)
    except ValueError as error:
        raise InputError(
            f"--shares takes four positive numbers, for {', '.join(Shares.model_fields)}, "
            f"such as 55,20,20,5; not {shares!r}"
        ) from error
    return SplitSettings(source="regenerated", seed=seed, shares=sizes, max_item_share=max_item_share)


def _describe(dataset: "Dataset") -> None:
    from momentgraph.utils.progress import console

    console.print(f"Read {len(dataset.queries):,} queries on {len(dataset.videos):,} videos.")
    dropped = [problem for problem in dataset.problems if problem.endswith("dropped")]
    clipped = [problem for problem in dataset.problems if "; clipped to " in problem]
    if dropped or clipped:
        counts = f"Dropped {len(dropped):,} bad rows and clipped {len(clipped):,} spans"
        console.print(f"{counts}; see report/problems.txt.")
    for problem in sorted(set(dataset.problems).difference(dropped, clipped)):
        typer.echo(problem, err=True)
    if unknown := sum(not video.duration_seconds for video in dataset.videos.values()):
        console.print(f"{unknown:,} videos have no duration, so the end of their last moment stands in.")


def _parse(dataset: "Dataset") -> "dict[str, Parse]":
    from momentgraph.language.parsing import parse_sentences
    from momentgraph.language.settings import ParserSettings

    sentences = [query.sentence for query in dataset.queries]
    return dict(zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True))
