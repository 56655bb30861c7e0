from datetime import time, timedelta

import pytest
from openpyxl import Workbook

from momentgraph.utils.errors import InputError
from support.tables import read_table

HEADER = ["Video", "Start", "End", "Sentence"]


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def moments(book, folder):
    book.save(folder / "a.xlsx")
    return {q.sentence: (q.video, *q.spans) for q in read_table(folder / "a.xlsx", "grounding").queries}


def test_cells_read_as_the_spreadsheet_shows_them(tmp_path):
    book = workbook(
        ["My clips"],
        [],
        HEADER,
        [7, 1.234, time(1, 2, 3, 500_000), "hop"],
        [None, "0,5", timedelta(minutes=2), "skip"],
        [],
        [12.0, 0, "1:02", "jump"],
    )
    book.active["A4"].number_format = "000"
    book.active.merge_cells("A4:A5")
    book.create_sheet("Notes", 0).append(["filmed in May"])
    assert moments(book, tmp_path) == {
        "hop": ("007", (1.234, 3723.5)),
        "skip": ("007", (0.5, 120)),
        "jump": ("12", (0, 62)),
    }


def test_minutes_and_seconds_that_excel_took_for_hours_and_minutes_are_refused(tmp_path):
    book = workbook(HEADER, ["a", 0, time(1, 2), "hop"])
    book.active["C2"].number_format = "h:mm"
    with pytest.raises(InputError, match=r"row 2: end is 1:02, .* hours and minutes; .* 0:1:02 or 1:02:00"):
        moments(book, tmp_path)


def test_a_formula_saved_without_its_value_is_not_taken_for_an_empty_cell(tmp_path):
    workbook(["video", "start", "end", "label"], ["a", "=1+1", "=2+2", "dog"]).save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"row 2: start is '=formula without a saved value'"):
        read_table(tmp_path / "a.xlsx", "events")


def test_of_two_tables_neither_is_chosen_silently(tmp_path):
    book = workbook(HEADER, ["a", 0, 1, "hop"])
    older = book.create_sheet("Older")
    older.append(HEADER)
    with pytest.raises(InputError, match="sheet Sheet and sheet Older could each be the table"):
        moments(book, tmp_path)
    older.sheet_state = "hidden"
    assert moments(book, tmp_path) == {"hop": ("a", (0, 1))}


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "is no workbook"), ("a.xls", "save it as .xlsx")])
def test_a_file_that_is_no_workbook_says_so(tmp_path, name, message):
    (tmp_path / name).write_text("video,start,end,sentence")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name, "grounding")
