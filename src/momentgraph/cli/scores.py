"""`momentgraph score` and `momentgraph predict`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from momentgraph.cli.inference import TrustOption, WeightsOption
from momentgraph.cli.options import AsJson
from momentgraph.cli.workspace import FormatOption


def score(
    predictions: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS", help="QVHighlights' JSON Lines, a CSV, or a run's predictions.json."
        ),
    ],
    annotations: Annotated[
        list[Path],
        typer.Option(metavar="FILE_OR_FOLDER", help="The true spans; repeat for several files."),
    ],
    as_json: AsJson = False,
    by_type: Annotated[
        bool | None,
        typer.Option(
            "--types/--no-types",
            help="Parse the sentences, and score each type of composition.",
            show_default="on compositional splits",
        ),
    ] = None,
    clip: Annotated[bool, typer.Option(help="Clip true spans and drop bad ones, as `prepare` does.")] = True,
    videos: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Measure the videos, to clip to their true lengths.")
    ] = None,
    format: FormatOption = None,
) -> None:
    """Score anyone's ranked spans. A query without an answer is a miss."""
    from momentgraph.pipeline.scoring import score_file
    from momentgraph.report.markup import markdown_rows
    from momentgraph.report.tables import scores_table

    scores, notes = score_file(predictions, annotations, videos, clip, by_type, format)
    for note in notes:
        typer.echo(note, err=True)
    table = scores_table(scores)
    typer.echo(json.dumps(scores, indent=1) if as_json else markdown_rows(table.header, table.rows, 1))


def predict(
    queries: Annotated[
        Path, typer.Argument(metavar="QUERIES", help="A table of video and sentence, or a benchmark's file.")
    ],
    model: Annotated[Path, typer.Option(metavar="DIR", help="A trained grounding model.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl, as QVHighlights takes it, or a .csv.")],
    videos: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Holds the queries' videos.")] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="For a model of imported features. Repeat it to join archives; STREAM=PATH is one stream's.",
        ),
    ] = None,
    weights: WeightsOption = None,
    trust: TrustOption = None,
) -> None:
    """Answer a table of queries, with up to ten ranked spans for each."""
    from momentgraph.inference.predict import predict_file

    predict_file(queries, model, videos, features or (), out, weights or (), trust or ())
