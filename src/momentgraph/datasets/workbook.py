"""An Excel workbook's cells, as the text that a person would have typed into a CSV file."""

import re
import warnings
import zipfile
from collections.abc import Callable
from datetime import time, timedelta
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from momentgraph.datasets.times import HOURS_AND_MINUTES
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

ROW_END = b"</row>"


class StoredCells(WorkSheetParser):
    """openpyxl's public readers make every cell of a sheet's rectangle, which two cells can make huge."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        # Programs save formulas without their values. Such a cell must not pass for an empty one.
        if (cell["value"], cell["data_type"]) == (None, "n") and element.find(FORMULA_TAG) is not None:
            cell["value"] = f"={element.findtext(FORMULA_TAG)}"
        return cell


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet. A formula gives the value that was saved with it."""
    limits.check_archive(path, limits.WORKBOOK)
    cells = 0

    def make_room(more_cells: int) -> None:
        nonlocal cells
        limits.CELLS.check(cells := cells + more_cells, path)

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # they are about styles
        try:
            _count_rows(path)
            sheets = load_workbook(file, read_only=True, keep_links=False).worksheets
            return {s.title: _rows(s, path, make_room) for s in sheets if s.sheet_state == "visible"}
        except InputError:
            raise
        except Exception:  # the archive, its XML and openpyxl each raise their own
            raise InputError(
                f"{path} is damaged, has a password or is no workbook; save it as .xlsx"
            ) from None


def _count_rows(path: Path) -> None:
    """Far quicker than parsing them. The checksums also expose a member that is larger than it declares."""
    rows = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as content:
                block = b""
                while more := content.read(limits.MB):
                    block = block[1 - len(ROW_END) :] + more
                    rows += block.count(ROW_END)
                    limits.ROWS.check(rows, path)


def _rows(sheet: Any, path: Path, make_room: Callable[[int], None]) -> list[list[str]]:
    book, rows = sheet.parent, list[list[str]]()
    with sheet._get_source() as source:
        parser = StoredCells(
            source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for number, cells in parser.parse():
            limits.ROWS.check(number, path)
            stored = (ReadOnlyCell(sheet, **cell) for cell in cells if cell["value"] is not None)
            if texts := {cell.column: _text(cell) for cell in stored}:
                make_room(max(texts) + max(number - len(rows), 0))
                rows += [[]] * (number - len(rows))
                rows[number - 1] = row = [""] * max(texts)
                for column, text in texts.items():
                    row[column - 1] = text
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        _fill_down(rows, merged, make_room)
    return rows


def _fill_down(rows: list[list[str]], merged: Any, make_room: Callable[[int], None]) -> None:
    """Such as one video's name beside all its rows."""
    column, below = merged.min_col - 1, range(merged.min_row, min(merged.max_row, len(rows)))
    if below and column < len(top := rows[merged.min_row - 1]):
        make_room(len(below) * merged.min_col)
        for row in filter(None, map(rows.__getitem__, below)):
            row += [""] * (merged.min_col - len(row))
            row[column] = top[column]


def _text(cell: Any) -> str:
    value, shown_as = cell.value, cell.number_format
    if isinstance(value, time):
        value = timedelta(0, value.second, value.microsecond, 0, value.minute, value.hour)
    if isinstance(value, timedelta):
        return _clock(value.total_seconds(), shown_as)
    if isinstance(value, int | float) and not isinstance(value, bool):
        if value != int(value):
            # A fourth decimal keeps 1.234 from looking like a thousands separator.
            return re.sub(r"^\d+\.\d{3}$", r"\g<0>0", f"{value:.15g}")
        return str(int(value)).zfill(len(shown_as) if re.fullmatch("0+", shown_as) else 0)  # as in 007
    return "" if value is None else str(value)


def _clock(seconds: float, shown_as: str) -> str:
    minutes, rest = divmod(seconds, 60)
    if minutes and not rest and "s" not in re.sub(r"\[\$.*?\]", "", shown_as).lower():
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}{HOURS_AND_MINUTES}"
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:06.3f}"
