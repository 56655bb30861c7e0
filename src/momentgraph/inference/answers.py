"""The answers of `locate` and `events`, as a table and as subtitles. A user's words stay text in both."""

import html
import unicodedata
from collections.abc import Sequence
from typing import NotRequired, TypedDict


class ScoredSpan(TypedDict):
    start: float
    end: float
    score: float


class Answer(TypedDict):
    query: str  # a sentence or a class
    spans: list[ScoredSpan]  # best first, and none if it was not found
    closest: NotRequired[list[ScoredSpan]]  # if it was not found: the spans that were judged too unlikely


def answer_table(answers: Sequence[Answer]) -> str:
    blocks = []
    for answer in answers:
        lines = [
            f"  {rank:>3}  {_times(span)}  score {span['score']:.3f}"
            for rank, span in enumerate(answer["spans"], 1)
        ]
        closest = [f" (closest: {_times(span)})" for span in answer.get("closest", [])[:1]]
        blocks.append("\n".join([_one_line(answer["query"]), *(lines or ["  not found" + "".join(closest)])]))
    return "\n\n".join(blocks) + "\n"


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
    return " ".join("".join(" " if unicodedata.category(c) == "Cc" else c for c in text).split())
