"""An Excel workbook's cells, as the text that a person would have typed into a CSV file."""

import re
import warnings
from datetime import time, timedelta
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from momentgraph.datasets.times import HOURS_AND_MINUTES
from momentgraph.errors import InputError


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet. A formula gives the value that was saved with it."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # they are about styles
        try:
            values, formulas = load_workbook(file, data_only=True), load_workbook(file)
        except Exception:  # the archive, its XML and openpyxl each raise their own
            raise InputError(
                f"{path} is damaged, has a password or is no workbook; save it as .xlsx"
            ) from None
    visible = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
    return {sheet.title: _rows(sheet, formulas[sheet.title]) for sheet in visible}


def _rows(sheet: Any, formulas: Any) -> list[list[str]]:
    # Programs save formulas without their values. Such a cell must not pass for an empty one.
    rows = [
        [
            _text(formulas[cell.coordinate] if (cell.value, cell.data_type) == (None, "n") else cell)
            for cell in row
        ]
        for row in sheet.iter_rows(min_row=1, min_col=1)
    ]
    for merged in sheet.merged_cells.ranges:  # such as one video's name beside all its rows
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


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
