"""Named cells out of a delimited text file or a workbook, as people save them."""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from momentgraph.datasets.text_files import check_text
from momentgraph.datasets.times import decimal_marks, read_seconds
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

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


Columns = Mapping[str, Collection[str]]  # the other names that each column goes by

ROWS_ABOVE_HEADER = 20
TIME_COLUMNS = ("start", "end", "duration", "videoduration")
REMARK = re.compile(r"\A(?P<name>[^(\[]*+)[(\[](?P<remark>.*)[)\]]")
# The only remarks that a column of times may carry. Any other may name another unit.
SECONDS = r"s+\.(?:msec|ms|s+|f+)|ss?|secs?|second[si]?|secondes|sek|sekunden?|seg|segundos|秒|сек"
NO_UNIT = r"time|in|approx|approximate|float|decimal|inclusive|exclusive|from|since|of|the|video|clip|start"
SECONDS_REMARK = re.compile(rf"(?:(?:{SECONDS}|{NO_UNIT})\b[.,; ]*+)*+", re.I)
CLOCK_REMARK = re.compile(r"(?:in )?(?:h+:)?(?:m+|min):(?:s+|sec)(?:[.,](?:s+|m+s?|f+|0+))?", re.I)
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


@dataclass(frozen=True, slots=True)
class TableRow:
    origin: str  # file and row number, as a spreadsheet shows it
    cells: dict[str, str]  # by canonical column name
    decimal_mark: str
    stray_separator: str | None  # set where the row has more cells than the header
    clock_columns: Collection[str]  # those whose header promises minutes and seconds

    def seconds(self, column: str) -> float:
        if column in self.clock_columns and re.fullmatch(r"[0.,]*[1-9][\d.,]*", self.cells[column]):
            raise ValueError(
                f"{column} is {self.cells[column]!r}, though its header promises a time such as 1:02"
            )
        try:
            return read_seconds(self.cells[column], self.decimal_mark)
        except ValueError as error:
            raise ValueError(f"{column} {error}") from None

    def length_faults(self) -> list[str]:
        return [
            f"the {column} {fault}"
            for column, cell in self.cells.items()
            if (fault := (limits.SENTENCE if column == "sentence" else limits.NAME).fault(len(cell)))
        ]


@dataclass(frozen=True)
class Header:
    grid: Grid
    number: int
    cells: list[str]
    ignored: Collection[str] = ()  # names that stand for no column

    @cached_property
    def names(self) -> list[str]:
        """The cells without letter case, punctuation or remarks, so that `Start time (s)` is `starttime`."""
        names = (re.sub(r"[\W_]", "", REMARK.sub(r"\g<name>", cell)).lower() for cell in self.cells)
        return ["" if name in self.ignored else name for name in names]

    def remark(self, position: int) -> str:
        """Return what a column's name says in brackets, or its sign for a count or a share."""
        match = REMARK.match(cell := self.cells[position])
        return match["remark"].strip() if match else re.sub("[^#%]", "", cell)

    def positions(self, column: str, aliases: Collection[str]) -> list[int]:
        accepted = [column] if column in self.names else aliases
        return [position for position, name in enumerate(self.names) if name in accepted]


def read_rows(path: Path, columns: Columns, required: Collection[str]) -> list[TableRow]:
    """Find the header, and read the non-empty rows below it."""
    return rows_below(path, find_header(path, {column: columns[column] for column in required}), columns)


def rows_below(path: Path, header: Header, columns: Columns) -> list[TableRow]:
    grid, positions, width = header.grid, _positions(path, header, columns), len(header.cells)
    body = [
        (
            number,
            {column: _clean(cells[at]) if at < len(cells) else "" for column, at in positions.items()},
            grid.separator if any(map(_clean, cells[width:])) else None,
        )
        for number, cells in enumerate(grid.rows(), 1)
        if number > header.number and cells != header.cells and any(map(_clean, cells))
    ]
    times = (cells[name] for _, cells, _ in body for name in TIME_COLUMNS if name in positions)
    # Where the times leave it open, semicolons are the mark of a locale with decimal commas.
    mark = max(decimal_marks(times) or {"," if grid.separator == ";" else "."})  # a point, where both occur
    clocks = {column for column, at in positions.items() if CLOCK_REMARK.fullmatch(header.remark(at))}
    return [
        TableRow(f"{grid.name} row {number}", cells, mark, stray, clocks) for number, cells, stray in body
    ]


def find_header(path: Path, required: Columns) -> Header:
    """Find the first row that names every required column, which may lie below a title."""
    lacking = [
        (header, [column for column, aliases in required.items() if not header.positions(column, aliases)])
        for header in _candidates(path)
    ]
    by_sheet = {header.grid.name: header for header, missing in reversed(lacking) if not missing}
    if len(by_sheet) > 1:
        sheets = " and ".join(name.removeprefix(f"{path.name}, ").rstrip(",") for name in reversed(by_sheet))
        raise InputError(f"{path}: {sheets} could each be the table; merge them, or hide all but one")
    if by_sheet:
        return next(iter(by_sheet.values()))
    message = f"{path} has no header row with the columns {', '.join(required)}"
    if near := [(header, missing) for header, missing in lacking if len(missing) < len(required)]:
        header, missing = min(near, key=lambda pair: len(pair[1]))
        message += f"; row {header.number} lacks {' and '.join(missing)}"
    raise InputError(message)


def _candidates(path: Path) -> Iterator[Header]:
    for grid in read_grids(path):
        try:
            for number, cells in enumerate(islice(grid.top(), ROWS_ABOVE_HEADER + 1), 1):
                yield Header(grid, number, cells)
        except InputError:
            continue  # under the wrong separator, one quotation mark can swallow the file


def _positions(path: Path, header: Header, columns: Columns) -> dict[str, int]:
    positions = {}
    for column, aliases in columns.items():
        found = header.positions(column, aliases)
        if column in TIME_COLUMNS:
            units = SECONDS_REMARK, CLOCK_REMARK
            readable = [at for at in found if any(unit.fullmatch(header.remark(at)) for unit in units)]
            if found and not readable and column in ("start", "end"):
                raise InputError(
                    f"{path}: column {header.cells[found[0]]!r} must be in seconds, and say no other unit"
                )
            found = readable
        if len(found) > 1:
            rivals = " and ".join(repr(header.cells[position]) for position in found)
            raise InputError(f"{path}: both {rivals} could be the {column} column; name just one {column!r}")
        if found:
            positions[column] = found[0]
    return positions


def _clean(cell: str) -> str:
    # Normalising can take quadratic time, and no cell this long would be accepted after it.
    if cell.isascii() or len(cell) > 3 * limits.SENTENCE.most:
        return cell.strip()
    return unicodedata.normalize("NFC", cell).translate(INVISIBLE).strip()
