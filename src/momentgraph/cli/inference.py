"""`momentgraph locate` and `momentgraph events`."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from momentgraph.cli.options import AsJson
from momentgraph.utils.errors import InputError

if TYPE_CHECKING:
    from momentgraph.inference.answers import Answer

ModelOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A trained model.", show_default="training-free")
]
AsSubtitles = Annotated[bool, typer.Option("--vtt", help="Print WebVTT subtitles instead of text.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV instead of text.")]
ClipsOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Cut what is found out as MP4 files.", file_okay=False)
]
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
    arguments: Annotated[
        list[str], typer.Argument(metavar="VIDEO_OR_FOLDER... SENTENCE...", help="Each sentence in quotes.")
    ],
    like: Annotated[
        list[Path] | None, typer.Option(metavar="PICTURE", help="Search by this example.", show_default=False)
    ] = None,
    model: ModelOption = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="Spans for each.", show_default="5, or 1 with --vtt"),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, help='Higher says "not found" sooner, and 0 never.')
    ] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    as_subtitles: AsSubtitles = False,
    clips: ClipsOption = None,
    extractor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Without --model: an image-text encoder.", show_default="siglip2"),
    ] = None,
    weights: WeightsOption = None,
    trust: TrustOption = None,
    window: WindowOption = None,
) -> None:
    """Find the spans that sentences describe."""
    from momentgraph.api import load
    from momentgraph.inference.checks import split_arguments

    videos, sentences = split_arguments(arguments, needs_sentence=not like)
    output, top = Output(videos, as_json, as_csv, as_subtitles, clips), top or (1 if as_subtitles else 5)
    finder = load(model, extractor=extractor, weights=weights or (), trust=trust or (), window_seconds=window)
    answers = finder.locate(videos, sentences, top, threshold) if sentences or not like else []
    output.show(answers + [finder.like(videos, picture, top, threshold) for picture in like or ()])


def events(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO_OR_FOLDER...", show_default=False)],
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
    as_csv: AsCsv = False,
    as_subtitles: AsSubtitles = False,
    clips: ClipsOption = None,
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
    output = Output(videos, as_json, as_csv, as_subtitles, clips, hears=True)
    finder = load(model, extractor=extractor, weights=weights or (), trust=trust or (), window_seconds=window)
    output.show(finder.events(videos, None if classes is None else names))


@dataclass
class Output:
    """What to do with the answers. A choice that cannot work is refused before any video is encoded."""

    videos: list[str]
    as_json: bool
    as_csv: bool
    as_subtitles: bool
    clips: Path | None
    hears: bool = False  # whether a folder's sound files count

    def __post_init__(self) -> None:
        from momentgraph.inference.checks import list_videos

        if self.as_json + self.as_csv + self.as_subtitles > 1:
            raise InputError("give only one of --json, --csv and --vtt")
        if self.as_subtitles and len(list_videos(self.videos, with_sound_files=self.hears)) > 1:
            raise InputError("subtitles belong to one video; give one, or use --csv or --json")

    def show(self, answers: "list[Answer]") -> None:
        from momentgraph.inference.answers import answer_csv, answer_table, save_clips, subtitles
        from momentgraph.utils.progress import console

        if self.clips:
            save_clips(answers, self.clips)
            console.print(f"Clips in {self.clips}: {sum(len(answer['spans']) for answer in answers)}")
        if self.as_json:
            typer.echo(json.dumps(answers, indent=1))
        elif self.as_csv or self.as_subtitles:
            text = answer_csv(answers) if self.as_csv else subtitles(answers)
            typer.echo(text.encode(errors="replace"), nl=False)  # UTF-8, whatever the terminal's encoding
            for query in (answer["query"] for answer in answers if not answer["spans"]):
                console.print(f"Not found: {query!r}")
        else:
            is_one_file = len(self.videos) == 1 and Path(self.videos[0]).is_file()
            typer.echo(answer_table(answers, with_videos=not is_one_file).rstrip())
