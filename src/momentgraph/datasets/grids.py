"""A delimited text file or a workbook, as rows of text."""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from momentgraph.datasets.text_files import check_text
from momentgraph.errors import InputError

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


@dataclass(frozen=True)
class Grid:
    """One way to read a file as a table: with one separator, or one of its sheets."""

    name: str  # for messages
    top: Callable[[], Iterable[list[str]]]  # read leniently, since the separator may be the wrong one
    rows: Callable[[], Iterable[list[str]]]
    separator: str | None = None


def read_grids(path: Path) -> list[Grid]:
    if path.suffix.lower() in OTHER_SPREADSHEETS:
        raise InputError(f"{path}: {path.suffix} files cannot be read; save it as .xlsx or CSV")
    try:
        return _sheets(path) if path.suffix.lower() in WORKBOOKS else _separations(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _sheets(path: Path) -> list[Grid]:
    from momentgraph.datasets.workbook import read_sheets

    sheets = read_sheets(path)
    return [
        Grid(f"{path.name}, sheet {title}," if len(sheets) > 1 else path.name, rows.copy, rows.copy)
        for title, rows in sheets.items()
    ]


def _separations(path: Path) -> list[Grid]:
    check_text(path)
    split = partial(_split, path)
    # Tab-separated files are often written without quoting, so a quotation mark there may be plain text.
    return [
        Grid(path.name, partial(split, mark, strict=False), partial(split, mark, strict=mark != "\t"), mark)
        for mark in SEPARATORS
    ]


def _split(path: Path, separator: str, *, strict: bool) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig") as file:
        table = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            yield from table
        except csv.Error as error:
            raise InputError(f"{path}, line {table.line_num}: {error}; check the quotation marks") from None
