"""The answers of `locate` and `events`, as a table, CSV, subtitles and clips. A user's words stay text."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from momentgraph.media.clips import cut_clip
from momentgraph.report.markup import csv_text
from momentgraph.utils.errors import InputError, MediaError
from momentgraph.utils.hashing import file_sha256
from momentgraph.utils.progress import track

COLUMNS = ("query", "rank", "video", "start", "end", "score")


class ScoredSpan(TypedDict):
    start: float
    end: float
    score: float
    video: NotRequired[str]  # its path. Every span that reaches the user has it
    clip: NotRequired[str]  # the file that it was cut to


class Answer(TypedDict):
    query: str  # a sentence or a class
    spans: list[ScoredSpan]  # best first, and none if it was not found
    closest: NotRequired[list[ScoredSpan]]  # if it was not found: the spans that were judged too unlikely


def judged(query: str, spans: list[ScoredSpan], threshold: float) -> Answer:
    """An answer from ranked spans: found if the best one's score reaches the threshold."""
    if spans and (not threshold or spans[0]["score"] >= threshold):
        return {"query": query, "spans": spans}
    return {"query": query, "spans": [], "closest": spans}


def merged(queries: Sequence[str], by_video: Mapping[str, Sequence[Answer]], top: int | None) -> list[Answer]:
    """One ranking for each query, from each video's answers."""

    def ranked(number: int, key: Literal["spans", "closest"]) -> list[ScoredSpan]:
        spans: list[ScoredSpan] = [
            {**span, "video": video} for video, own in by_video.items() for span in own[number].get(key, [])
        ]
        return (spans if len(by_video) == 1 else sorted(spans, key=lambda span: -span["score"]))[:top]

    answers = [Answer(query=query, spans=ranked(number, "spans")) for number, query in enumerate(queries)]
    for number, answer in enumerate(answers):
        if not answer["spans"] and (closest := ranked(number, "closest")):
            answer["closest"] = closest
    return answers


def answer_table(answers: Sequence[Answer], *, with_videos: bool = False) -> str:
    def video(span: ScoredSpan) -> str:
        return f"  {_one_line(span['video'])}" if with_videos else ""

    blocks = []
    for answer in answers:
        lines = [
            f"  {rank:>3}  {_times(span)}  score {span['score']:.3f}{video(span)}"
            for rank, span in enumerate(answer["spans"], 1)
        ]
        closest = [f" (closest: {_times(span)}{video(span)})" for span in answer.get("closest", [])[:1]]
        blocks.append("\n".join([_one_line(answer["query"]), *(lines or ["  not found" + "".join(closest)])]))
    return "\n\n".join(blocks) + "\n"


def answer_csv(answers: Sequence[Answer]) -> str:
    """One row for each span that was found."""
    rows = [
        dict.fromkeys(COLUMNS) | {"query": answer["query"], "rank": rank, **span}
        for answer in answers
        for rank, span in enumerate(answer["spans"], 1)
    ]
    return csv_text(rows) if rows else ",".join(COLUMNS) + "\r\n"


def save_clips(answers: Sequence[Answer], folder: Path) -> None:
    """Cut out every span that was found, and note each file in its span."""
    found = [(own["query"], rank, span) for own in answers for rank, span in enumerate(own["spans"], 1)]
    folder.mkdir(parents=True, exist_ok=True)
    for query, rank, span in track(found, "clips"):
        video, start, end = Path(span["video"]), span["start"], span["end"]
        # With the video's hash in the name, a file that is replaced held this same clip.
        parts = _slug(query), f"{rank:02}", _slug(video.stem), f"{start:g}-{end:g}s", file_sha256(video)[:6]
        try:
            cut_clip(video, start, end, clip := folder / f"{'_'.join(parts)}.mp4")
        except MediaError as error:
            raise InputError(f"{video} {error}") from None
        span["clip"] = str(clip)


def _slug(text: str) -> str:
    """Words that are safe in a file's name, in at most 80 bytes."""
    return "-".join(re.findall(r"\w+", text)).encode()[:80].decode(errors="ignore")


def subtitles(answers: Sequence[Answer]) -> str:
    """WebVTT. Escaping also breaks up `-->`, and on one line a text cannot end its cue."""
    cues = sorted(
        (span["start"], span["end"], html.escape(_one_line(answer["query"]), quote=False))
        for answer in answers
        for span in answer["spans"]
    )
    blocks = (f"{_clock(start, 3)} --> {_clock(end, 3)}\n{text}\n" for start, end, text in cues)
    return "\n".join(["WEBVTT\n", *blocks])


def _times(span: ScoredSpan) -> str:
    return f"{_clock(span['start'], 1)} to {_clock(span['end'], 1)}"


def _clock(seconds: float, decimals: int) -> str:
    minutes, rest = divmod(round(seconds, decimals), 60)
    return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:0{3 + decimals}.{decimals}f}"


def _one_line(text: str) -> str:
    """Without line breaks, or the control characters that would command a terminal."""
    return " ".join("".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text).split())
