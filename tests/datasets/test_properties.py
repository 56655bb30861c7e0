"""What holds for any time, table or file."""

import csv
import json
import math
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from momentgraph.datasets.annotations import read_queries
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.datasets.spans import check_spans
from momentgraph.datasets.times import read_seconds
from momentgraph.utils.errors import InputError
from support.oversized import sheet_row, workbook_of
from support.tables import read_table

HEADER = ["video", "start", "end", "sentence"]
MILLISECONDS = st.integers(0, 10**8)
WORDS = st.lists(st.text("abé犬,;|\"'#0", max_size=5).map("x{}".format), min_size=1, max_size=4).map(" ".join)
ROWS = st.lists(
    st.tuples(st.text("01aÉ_", min_size=1, max_size=4), MILLISECONDS, MILLISECONDS, WORDS),
    min_size=1,
    max_size=5,
)


def decimal(milliseconds, mark="."):
    return f"{milliseconds // 1000}{mark}{milliseconds % 1000:03}0"


def clock(milliseconds, mark="."):
    seconds = milliseconds // 1000
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{milliseconds % 1000:03}"


def minutes(milliseconds, mark="."):
    return f"{milliseconds // 60_000}:{decimal(milliseconds % 60_000, mark)}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


def moments(path):
    return {(q.video, *span, q.sentence) for q in read_table(path, "grounding").queries for span in q.spans}


def meant(rows):
    return {(video, start / 1000, end / 1000, sentence) for video, start, end, sentence in rows}


@given(MILLISECONDS, st.sampled_from(".,"), st.sampled_from(".,"), st.sampled_from(["", "s", " sec"]))
def test_every_spelling_of_a_time_is_the_same_number(milliseconds, mark, usual_mark, unit):
    for spell in (decimal, clock, minutes):
        assert read_seconds(spell(milliseconds, mark) + unit, usual_mark) == milliseconds / 1000


@given(st.text("0123456789.,: -+es٣²", max_size=12) | st.text(), st.sampled_from(".,"))
@example("9" * 400, ".")
@example("9" * 400 + ":00", ".")
def test_a_time_is_a_finite_number_or_is_refused(text, mark):
    with suppress(ValueError):
        assert math.isfinite(read_seconds(text, mark))


@given(
    ROWS,
    st.permutations(range(4)),
    st.sampled_from([decimal, clock, minutes]),
    st.sampled_from(".,"),
    st.fixed_dictionaries(
        {
            "delimiter": st.sampled_from(",;\t|"),
            "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
    ),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from([[], [["My clips"], []]]),
)
def test_a_table_reads_the_same_however_it_is_saved(
    folder, rows, order, spell, mark, dialect, encoding, form, title
):
    cells = [HEADER, *([video, spell(a, mark), spell(b, mark), text] for video, a, b, text in rows)]
    with (folder / "a.csv").open("w", encoding=encoding, newline="") as file:
        lines = [[unicodedata.normalize(form, row[column]) for column in order] for row in cells]
        csv.writer(file, **dialect).writerows(title + lines)
    assert moments(folder / "a.csv") == meant(rows)


@settings(max_examples=15)
@given(ROWS)
def test_a_workbook_of_numbers_reads_as_its_rows(folder, rows):
    book = Workbook()
    for row in (HEADER, *meant(rows)):
        book.active.append(row)
    book.save(folder / "a.xlsx")
    assert moments(folder / "a.xlsx") == meant(rows)


VALID = {
    "a.csv": b'video,start,end,sentence,split,duration\na,0,1:02,"a, b",train,70\nb,1.5,2,hop,val,9\n',
    "a.txt": b"a 0 1.5##a dog barks\nb 2 3##hop\n",
    "a.json": json.dumps({"a": {"duration": 9, "sentences": ["hop"], "timestamps": [[0, 1]]}}).encode(),
    "a.jsonl": json.dumps({"vid": "a", "query": "hop", "duration": 9, "relevant_windows": [[0, 1]]}).encode(),
}
PIECES = [b'"', b",", b"\n", b"\r", b"\t", b"\0", b"##", b"[", b"-", b"e999", b"nan", b"\\ud800", b"9" * 400]


@pytest.mark.parametrize("name", [*VALID, "a.xlsx"])
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 4), st.sampled_from(PIECES) | st.binary(max_size=3)),
        max_size=3,
    )
)
def test_a_damaged_file_gives_sound_queries_or_an_input_error(folder, name, edits):
    if name not in VALID:
        VALID[name] = workbook_of(folder / name, sheet_row(2, ["a", 0, 1, "hop"])).read_bytes()
    content = bytearray(VALID[name])
    for share, removed, inserted in edits:
        content[int(share * len(content)) : int(share * len(content)) + removed] = inserted
    (folder / name).write_bytes(content)
    try:
        queries = read_queries([folder / name]).queries
    except InputError as error:
        assert edits, error
    else:
        assert all(0 <= start < end < math.inf for query in queries for start, end in query.spans)


@given(st.lists(st.tuples(st.integers(-3, 13), st.integers(-3, 13)), min_size=1, max_size=4))
def test_a_span_keeps_just_the_seconds_that_its_video_has(spans):
    checked = check_spans(Dataset({"a": Video("a", 10)}, (Query("q", "a", "hop", tuple(spans)),)))
    inside = [own for span in spans if (own := sorted(set(range(*span)) & set(range(10))))]
    assert [span for q in checked.queries for span in q.spans] == [(own[0], own[-1] + 1) for own in inside]
    assert len(checked.problems) == sum(not 0 <= start < end <= 10 for start, end in spans)
