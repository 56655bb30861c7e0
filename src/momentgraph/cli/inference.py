"""`momentgraph locate` and `momentgraph events`."""

import csv
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from momentgraph.cli.options import AsJson
from momentgraph.utils.errors import InputError

if TYPE_CHECKING:
    from momentgraph.inference.answers import Answer

VideoArgument = Annotated[Path, typer.Argument(metavar="VIDEO", help="Of any length.", show_default=False)]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A trained model.", show_default="training-free")
]
AsSubtitles = Annotated[bool, typer.Option("--vtt", help="Print WebVTT subtitles instead of text.")]
WeightsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="The extractor's weights; with --model, any that have moved."),
]
TrustOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="Allow this plug-in to be imported, or this hub model to be downloaded."
    ),
]
WindowOption = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", help="How much the model reads at a time.", show_default="as in training"
    ),
]


def locate(
    video: VideoArgument,
    sentences: Annotated[list[str], typer.Argument(metavar="SENTENCE...", help="Each in quotes.")],
    model: ModelOption = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="Spans for each.", show_default="5, or 1 with --vtt"),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, help='Higher says "not found" sooner, and 0 never.')
    ] = None,
    as_json: AsJson = False,
    as_subtitles: AsSubtitles = False,
    extractor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Without --model: an image-text encoder.", show_default="xclip"),
    ] = None,
    weights: WeightsOption = None,
    trust: TrustOption = None,
    window: WindowOption = None,
) -> None:
    """Find the spans that sentences describe."""
    from momentgraph.api import load

    _require_one_format(as_json, as_subtitles)
    finder = load(model, extractor=extractor, weights=weights or (), trust=trust or (), window_seconds=window)
    _show(
        finder.locate(video, sentences, top or (1 if as_subtitles else 5), threshold), as_json, as_subtitles
    )


def events(
    video: VideoArgument,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,NAME...",
            help='Put a name with a comma in "quotes".',
            show_default="those that the model was trained on",
        ),
    ] = None,
    model: ModelOption = None,
    as_json: AsJson = False,
    as_subtitles: AsSubtitles = False,
    extractor: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Without --model: an encoder with a text side.",
            show_default="imagebind or clap",
        ),
    ] = None,
    weights: WeightsOption = None,
    trust: TrustOption = None,
    window: WindowOption = None,
) -> None:
    """Find when each class is heard and seen. A silent video or a sound file will do."""
    from momentgraph.api import load

    rows = csv.reader((classes or "").splitlines(), skipinitialspace=True)
    names = [name.strip() for row in rows for name in row if name.strip()]
    _require_one_format(as_json, as_subtitles)
    finder = load(model, extractor=extractor, weights=weights or (), trust=trust or (), window_seconds=window)
    _show(finder.events(video, None if classes is None else names), as_json, as_subtitles)


def _require_one_format(as_json: bool, as_subtitles: bool) -> None:
    if as_json and as_subtitles:
        raise InputError("give --json or --vtt, not both")


def _show(answers: "list[Answer]", as_json: bool, as_subtitles: bool) -> None:
    from momentgraph.inference.answers import answer_table, subtitles

    if as_subtitles:
        typer.echo(subtitles(answers).encode(), nl=False)  # WebVTT is UTF-8, whatever the terminal's encoding
    else:
        typer.echo(json.dumps(answers, indent=1) if as_json else answer_table(answers).rstrip())
