"""Reading anyone's ranked spans, and finding the annotated query that each answer is for."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter

from momentgraph.datasets.merging import split_name
from momentgraph.datasets.records import Query
from momentgraph.datasets.sheet import TableRow, find_header, rows_below
from momentgraph.datasets.table import COLUMNS, MISSING, TEXT_ALIASES
from momentgraph.datasets.text_files import expecting, numbered_lines, read_head, read_json_text
from momentgraph.media.names import video_id
from momentgraph.utils.errors import InputError, bullet_list

RankedSpans = list[list[float]]  # start, end and score, best first
SUBMISSION = '{"qid", "pred_relevant_windows": [[start, end, score], ...]} on each line'
STAGE_OUTPUT = f"{SUBMISSION}, or the predictions.json of the `evaluate` stage"
PREDICTED = ("pred", "predicted", "prediction")
PREDICTED_TIMES = {
    time: {name for word in PREDICTED for own in (time, *COLUMNS[time]) for name in (word + own, own + word)}
    for time in ("start", "end")
}
SCORES = ("score", "scores", "confidence", "confidencescore", "conf", "probability", "prob", "logit")
TABLE_COLUMNS = {name: COLUMNS[name] for name in ("video", "split")} | {
    **{time: COLUMNS[time] | names for time, names in PREDICTED_TIMES.items()},
    "qid": {"queryid", "id"},
    "sentence": TEXT_ALIASES["grounding"],
    "score": {word + name for word in ("", *PREDICTED) for name in (*SCORES, "similarity")},
    "rank": {"ranking", *(f"{word}rank" for word in PREDICTED)},
}
RANK_LIKE = re.compile(r"score|conf(?!ig)|prob(?!lem)|logit|simil|rank|^(?:sim|top|topk|k|order)$")
RUN_COLUMNS = ("model", "method", "run", "seed", "epoch", "checkpoint")
Windows = list[Annotated[list[FiniteFloat], Field(min_length=2, max_length=3)]]


class Prediction(NamedTuple):
    """One query's answer. The query is named by its id, or by its video and sentence, or by all three."""

    origin: str
    spans: RankedSpans
    qid: str | None = None
    video: str | None = None
    sentence: str | None = None
    split: str | None = None


class SubmissionLine(BaseModel, coerce_numbers_to_str=True, defer_build=True):
    pred_relevant_windows: Windows
    qid: str | None = None
    vid: str | None = None
    query: str | None = None


class SavedAnswer(BaseModel, defer_build=True):
    video: str
    sentence: str
    spans: Windows


def read_predictions(path: Path) -> list[Prediction]:
    """Read QVHighlights' JSON Lines, the `evaluate` stage's predictions.json, or a table."""
    if not path.exists():
        raise InputError(f"{path} does not exist; give a file of predictions")
    head = read_head(path)
    if '"pred_relevant_windows"' in head or path.suffix.lower() == ".jsonl":
        found = list(_read_submission(path, is_list=head.startswith("[")))
    else:
        found = list((_read_stage_output if head.startswith(("{", "[")) else _read_table)(path))
    if not found:
        raise InputError(f"{path} holds no predictions")
    return found


def _read_submission(path: Path, is_list: bool) -> Iterator[Prediction]:
    lines = []
    if is_list:
        with expecting(SUBMISSION, path):
            entries = TypeAdapter(list[SubmissionLine]).validate_json(read_json_text(path))
        lines = [(f"{path.name} entry {number}", entry) for number, entry in enumerate(entries, 1)]
    for origin, text in () if is_list else numbered_lines(path):
        with expecting(SUBMISSION, origin):
            lines.append((origin, SubmissionLine.model_validate_json(text)))
    for origin, line in lines:
        yield Prediction(origin, _scored(line.pred_relevant_windows, origin), line.qid, line.vid, line.query)


def _read_stage_output(path: Path) -> Iterator[Prediction]:
    with expecting(STAGE_OUTPUT, path):
        splits = TypeAdapter(dict[str, dict[str, SavedAnswer]]).validate_json(read_json_text(path))
    for split, answers in splits.items():
        for name, own in answers.items():
            origin = f"{path.name}, {split}, {name}"
            yield Prediction(origin, _scored(own.spans, origin), name, own.video, own.sentence, split)


def _scored(spans: RankedSpans, origin: str) -> RankedSpans:
    """Give spans without scores equal ones, so that their order alone ranks them."""
    if len(lengths := set(map(len, spans))) > 1:
        raise InputError(f"{origin}: some spans have a score and some have none")
    return [[*span, 0.0] for span in spans] if lengths == {2} else spans


def _read_table(path: Path) -> Iterator[Prediction]:
    """Read a span from each row. A query's rows are ranked by `rank`, else by `score`, else in order."""
    by_query = defaultdict[tuple[str | None, ...], list[TableRow]](list)
    for row in _table_rows(path):
        by_query[tuple(_text(row, name) for name in ("qid", "video", "sentence", "split"))].append(row)
    for (qid, video, sentence, split), rows in by_query.items():
        # A benchmark may repeat a sentence, and its spans then come again.
        answers: list[dict[object, tuple[float, list[float]]]] = [{}]
        for row in rows:
            if parsed := _ranked_span(row):
                key = parsed[0] if "rank" in row.cells else row.origin if qid else tuple(parsed[1])
                answers += [{}] * (key in answers[-1])
                answers[-1][key] = parsed
        for answer in answers:
            spans = [span for _, span in sorted(answer.values(), key=lambda pair: pair[0])]
            yield Prediction(rows[0].origin, spans, qid, video, sentence, split and split_name(split))


def _table_rows(path: Path) -> list[TableRow]:
    """Read the rows, unless it is open what ranks them or whose they are."""
    header = find_header(path, {time: TABLE_COLUMNS[time] for time in PREDICTED_TIMES})
    if any(names.intersection(header.names) for names in PREDICTED_TIMES.values()):
        # Beside pred_start, a plain start is the truth.
        header = replace(header, ignored={"start", "end", *COLUMNS["start"], *COLUMNS["end"]})
        if not all(names.intersection(header.names) for names in PREDICTED_TIMES.values()):
            raise InputError(f"{path} needs both pred_start and pred_end, or neither")
    if not any(header.positions(column, TABLE_COLUMNS[column]) for column in ("score", "rank")):
        for cell, name in zip(header.cells, header.names, strict=True):
            if RANK_LIKE.search(name):
                raise InputError(f"{path}: {cell!r} may rank the spans; name it score or rank, or remove it")
    rows = rows_below(path, header, TABLE_COLUMNS | dict.fromkeys(RUN_COLUMNS, frozenset[str]()))
    for column in RUN_COLUMNS:
        if len({row.cells.get(column) for row in rows} - {""}) > 1:
            raise InputError(f"{path} holds the answers of more than one {column}; give each its own file")
    return rows


def _text(row: TableRow, column: str) -> str | None:
    """Return a cell without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return re.sub(r"\A'(?=[-=+@])", "", row.cells.get(column, "")) or None


def _ranked_span(row: TableRow) -> tuple[float, list[float]] | None:
    """Return what a row is ranked by and its span, or None if both its times are empty."""
    try:
        if row.stray_separator:
            raise ValueError(f"more cells than the header; quote any text that holds {row.stray_separator!r}")
        if MISSING.fullmatch(row.cells["start"]) and MISSING.fullmatch(row.cells["end"]):
            return None
        score = _number(row, "score") if "score" in row.cells else 0.0
        span = [row.seconds("start"), row.seconds("end"), score]
        return _number(row, "rank") if "rank" in row.cells else -score, span
    except ValueError as error:
        raise InputError(f"{row.origin}: {error}") from None


def _number(row: TableRow, column: str) -> float:
    try:
        if math.isfinite(number := float(row.cells[column].replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"the {column} is {row.cells[column][:40]!r}, which is no finite number")


def match_predictions(predictions: Sequence[Prediction], queries: Sequence[Query]) -> dict[str, RankedSpans]:
    """Return the answers by `Query.id`. One that fits no query, or that could fit two, is an error."""
    by_id, by_text = defaultdict[str, list[Query]](list), defaultdict[object, list[Query]](list)
    by_video = defaultdict[str, list[Query]](list)
    for query in queries:
        by_video[query.video].append(query)
        for name in {query.id, query.id if query.qid is None else str(query.qid)}:
            by_id[name].append(query)
    has_qids = any(query.qid is not None for query in queries)
    answers, unnamed, errors = dict[str, Prediction](), defaultdict[object, list[Prediction]](list), []
    for own in predictions:
        named = by_id.get(own.qid or "", [])
        # Another project's ids mean nothing to annotations that have none, and ours are made of the text.
        is_id_binding = own.qid and has_qids and not own.qid.startswith(f"{own.video}#")
        if not named and own.video and own.sentence and not is_id_binding:
            unnamed[_text_key(own.video, own.sentence)].append(own)
        elif len(fitting := _narrowed(named, own)) != 1:
            errors.append(f"{own.origin}: {_mismatch(own, named, fitting)}")
        elif _is_for_another(own, fitting[0], by_video[fitting[0].video]):
            errors.append(f"{own.origin}: the query {own.qid} is {fitting[0].sentence!r}, not this sentence")
        elif (first := answers.setdefault(fitting[0].id, own)) is not own:
            errors.append(f"{own.origin}: the query {own.qid} is already answered in {first.origin}")
    for query in queries if unnamed else ():
        by_text[_text_key(query.video, query.sentence)].append(query)
    for key, given in unnamed.items():
        free = sorted((query for query in by_text[key] if query.id not in answers), key=_row_number)
        try:
            answers |= _paired(given, free, is_known=bool(by_text[key]))
        except ValueError as error:
            errors.append(f"{given[0].origin}: {given[0].sentence!r} in {given[0].video} {error}")
    if errors:
        heading = f"{len(errors):,} of {len(predictions):,} predictions do not fit the annotations:"
        raise InputError(bullet_list(heading, errors, 10))
    return {name: own.spans for name, own in answers.items()}


def _video_key(video: str) -> str:
    return video_id(video).removeprefix("v_")


def _text_key(video: str, sentence: str) -> tuple[str, str]:
    """Ignore what others' loaders change: extensions, `v_`, letter case, spaces and punctuation."""
    return _video_key(video), re.sub(r"\W", "", unicodedata.normalize("NFC", sentence).casefold())


def _row_number(query: Query) -> list[str]:
    return [part.zfill(12) for part in re.split(r"(\d+)", query.origin)]


def _narrowed(named: list[Query], own: Prediction) -> list[Query]:
    """Keep the queries of the prediction's video. Where several share its id, its split and words decide."""
    fitting = [
        q for q in named if own.video in (None, q.video) or _video_key(own.video) == _video_key(q.video)
    ]
    fitting = [query for query in fitting if query.split == own.split] or fitting
    return [query for query in fitting if query.sentence == own.sentence] or fitting


def _is_for_another(own: Prediction, query: Query, neighbours: Sequence[Query]) -> bool:
    """Whether an answer has the words of another query of its video, as when ids were counted anew."""
    if own.sentence is None or own.sentence == query.sentence:
        return False
    words = _text_key("", own.sentence)
    return words != _text_key("", query.sentence) and any(
        words == _text_key("", other.sentence) for other in neighbours
    )


def _mismatch(own: Prediction, named: list[Query], fitting: list[Query]) -> str:
    if fitting:
        return (
            f"the id {own.qid} is in {fitting[0].origin} and {fitting[1].origin}; score one split at a time"
        )
    if named:
        return f"the query {own.qid} is about {named[0].video}, not {own.video}"
    return f"no query has the id {own.qid}" if own.qid else "needs a qid, or else a video and a sentence"


def _paired(given: list[Prediction], queries: list[Query], is_known: bool) -> dict[str, Prediction]:
    """Pair answers with the queries that repeat their sentence: in order, or one answer for all."""
    if not queries:
        raise ValueError("is already answered" if is_known else "is not among the queries")
    spellings = {query.sentence for query in queries}
    if len(spellings) > 1 and spellings == {own.sentence for own in given}:
        paired: dict[str, Prediction] = {}
        for text in spellings:
            alike = [query for query in queries if query.sentence == text]
            paired |= _paired([own for own in given if own.sentence == text], alike, is_known)
        return paired
    if len(given) < len(queries) and all(own.spans == given[0].spans for own in given):
        given = given[:1] * len(queries)
    if len(given) != len(queries):
        raise ValueError(f"has {len(given)} answers, and the annotations ask it {len(queries)} time(s)")
    return {query.id: own for query, own in zip(queries, given, strict=True)}
